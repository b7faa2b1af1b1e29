// The address of a page: `#jobs` is a deployment, and `#jobs?candidate=c3` is one candidate.
// A browser never sends this part of an address to a server.

export function currentRoute() {
  const [deployment, ...query] = location.hash.slice(1).split("?");
  const candidate = new URLSearchParams(query.join("?")).get("candidate");
  return { deployment, candidate };
}

export function addressOf(deployment, candidate) {
  if (!candidate) return `#${deployment}`;
  return `#${deployment}?${new URLSearchParams({ candidate })}`;
}
