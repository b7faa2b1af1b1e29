// Calls to the gateway, under the key that this tab keeps.
const STORED = "fairgate-key";
const READ_PATIENCE_MS = 20_000;

export const hasKey = () => sessionStorage.getItem(STORED) !== null;
export const keepKey = (key) => sessionStorage.setItem(STORED, key);
export const forgetKey = () => sessionStorage.removeItem(STORED);

// An error whose message is written for the reader. `status` is that of the gateway's reply, if there was one.
export class Problem extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// Any other error is a fault of this page. It goes to the browser's console, as it would tell the reader nothing.
export function inWords(error) {
  if (error instanceof Problem) return error.message;
  reportError(error);
  return "this page has a fault, so please load it again";
}

// A whole number that is too long for JavaScript, such as a seed or an id, keeps its digits.
export function readJson(text) {
  return JSON.parse(text, (_, value, { source } = {}) => {
    const isTooLong = /^-?\d{16,}$/.test(source) && !Number.isSafeInteger(value);
    return isTooLong ? JSON.rawJSON(source) : value;
  });
}

// Parameters without a value are left out.
export function get(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = given.length ? `?${new URLSearchParams(given)}` : "";
  return call(`${path}${query}`, { signal: AbortSignal.timeout(READ_PATIENCE_MS) });
}

export function post(path, body = {}) {
  return call(path, { method: "POST", body: JSON.stringify(body) });
}

async function call(path, options) {
  const key = sessionStorage.getItem(STORED);
  // A browser refuses to send these in a header.
  const stray = key.match(/[^\x20-\x7e\xa0-\xff]/u)?.[0];
  if (stray) throw new Problem(`the key is not known: it holds the character ${stray}, which no key has`, 401);
  let reply;
  let content;
  try {
    reply = await fetch(`admin/${path}`, { ...options, headers: { Authorization: `Bearer ${key}` } });
    content = readJson(await reply.text());
  } catch {
    throw new Problem(reply ? `something other than the gateway answered ${reply.status}` : "the gateway cannot be reached");
  }
  if (!reply.ok) throw new Problem(content?.detail ?? `the gateway answered ${reply.status}`, reply.status);
  return content;
}
