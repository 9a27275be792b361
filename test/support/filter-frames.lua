-- Prints, for each line of the file that its argument names, the frames that match that filter, or "refused".
-- So one run of tshark tries many filters.
local path = ...
local results = {}

-- The plugin's fields are known only once every script has loaded, so the filters are compiled when the capture opens.
local proto = Proto("filter_frames", "Frames by filter")
function proto.init()
  if #results > 0 then return end
  for filter in io.lines(path) do
    local frames = {}
    local is_valid, tap = pcall(Listener.new, "frame", filter)
    if is_valid then
      function tap.packet(pinfo) table.insert(frames, pinfo.number) end
    end
    table.insert(results, is_valid and frames or { "refused" })
  end
end

local printer = Listener.new("frame", "frame")
function printer.draw()
  for _, frames in ipairs(results) do print(table.concat(frames, " ")) end
end
