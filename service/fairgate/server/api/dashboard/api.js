// Calls to the gateway, under the key that this tab keeps.
const STORED = "fairgate-key";
const READ_PATIENCE_MS = 20_000;

export const hasKey = () => sessionStorage.getItem(STORED) !== null;
export const keepKey = (key) => sessionStorage.setItem(STORED, key);
export const forgetKey = () => sessionStorage.removeItem(STORED);

export async function api(path, body) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : { signal: AbortSignal.timeout(READ_PATIENCE_MS) };
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(STORED)}` };
  let reply, content;
  try {
    reply = await fetch(`admin/${path}`, { ...options, headers });
    content = await reply.json();
  } catch {
    throw new Error(reply ? `something other than the gateway answered ${reply.status}` : "the gateway cannot be reached");
  }
  if (!reply.ok) throw Object.assign(new Error(content.detail), { status: reply.status });
  return content;
}
