-- Saves finished transfers. A file appears whole or not at all, and nothing is overwritten.
local saving = {}

local function content_of(path)
  local file = io.open(path, "rb")
  if not file then return nil end
  local content = file:read("*a") or ""
  file:close()
  return content
end

-- Returns the file's path, or nil and the cause.
function saving.save(transfer, folder)
  local stem = string.format("%s/%s_frame%d", folder, transfer.flow.receiver:gsub("[^%w.]", "-"), transfer.frame)
  if transfer.ordinal > 1 then stem = stem .. "." .. transfer.ordinal end
  local path, attempt = stem .. "." .. transfer.kind.name, 1
  while content_of(path) do
    if content_of(path) == transfer.data then return path end
    attempt = attempt + 1
    path = string.format("%s-%d.%s", stem, attempt, transfer.kind.name)
  end
  if not Dir.exists(folder) then Dir.make(folder) end
  local draft = path .. ".podwire.tmp"
  local file, cause = io.open(draft, "wb")
  if not file then return nil, cause end
  local is_written = file:write(transfer.data)
  if file:close() and is_written and os.rename(draft, path) then
    transfer.path = path
    return path
  end
  os.remove(draft)
  return nil, path .. ": could not be written"
end

-- Removes the file that this run saved, once later packets have put it in doubt.
function saving.take_back(transfer)
  if transfer.path then os.remove(transfer.path) end
end

return saving
