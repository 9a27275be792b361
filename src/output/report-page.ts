import { StringDecoder } from "node:string_decoder";
import { PAGE_CAPTURE_ID, PAGE_DATA_ID, type PageData } from "../analysis/report/page-data.js";

// Schemas are compiled to functions, hence eval. Nothing may be fetched.
const POLICY =
  "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' 'wasm-unsafe-eval'; style-src 'unsafe-inline'; img-src data:";

export interface Viewer {
  readonly script: string;
  readonly style: string;
  readonly licenses: string;
}

/** One self-contained page, in pieces. Text from the capture is only in the JSON, where no `<` can end the element. */
export function* reportPage(
  { script, style, licenses }: Viewer,
  data: PageData,
  gzippedCapture: readonly Uint8Array[],
): Generator<string> {
  yield `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>podwire report</title>
<style>${style}</style>
</head>
<body>
<noscript>This report needs JavaScript.</noscript>
<script type="application/json" id="${PAGE_DATA_ID}">${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>
<script type="application/octet-stream" id="${PAGE_CAPTURE_ID}">`;
  const base64 = new StringDecoder("base64");
  for (const piece of gzippedCapture) yield base64.write(piece);
  yield `${base64.end()}</script>
<script type="text/plain" id="licenses">${licenses.replace(/[<>]/g, "")}</script>
<script>${script}</script>
</body>
</html>
`;
}
