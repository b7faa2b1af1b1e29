// Calls to the gateway, under the key that this tab keeps.
const STORED = "fairgate-key";
const READ_PATIENCE_MS = 20_000;

export const hasKey = () => sessionStorage.getItem(STORED) !== null;
export const keepKey = (key) => sessionStorage.setItem(STORED, key);
export const forgetKey = () => sessionStorage.removeItem(STORED);

// A whole number that is too long for JavaScript, such as a seed or an id, keeps its digits.
export const readJson = (text) =>
  JSON.parse(text, (_, value, { source } = {}) => (/^-?\d{16,}$/.test(source) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value));

export async function api(path, body) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : { signal: AbortSignal.timeout(READ_PATIENCE_MS) };
  const key = sessionStorage.getItem(STORED);
  // A browser refuses to send these in a header.
  const stray = key.match(/[^\x20-\x7e\xa0-\xff]/u)?.[0];
  if (stray) throw Object.assign(new Error(`the key is not known: it holds the character ${stray}, which no key has`), { status: 401 });
  const headers = { Authorization: `Bearer ${key}` };
  let reply, content;
  try {
    reply = await fetch(`admin/${path}`, { ...options, headers });
    content = readJson(await reply.text());
  } catch {
    throw new Error(reply ? `something other than the gateway answered ${reply.status}` : "the gateway cannot be reached");
  }
  if (!reply.ok) throw Object.assign(new Error(content.detail), { status: reply.status });
  return content;
}
