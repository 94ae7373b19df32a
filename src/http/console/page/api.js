// Talking to the node. The password is kept in this module alone, so a reload forgets it.

// With any Token, a refusal does not bring up the browser's own dialog.
let token = "none";

/** Sends "loginneeded" when the node refuses the credentials. */
export const session = new EventTarget();

const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));

export function useLogin(name, password) {
  token = `Cassandra:${base64(name)}:${base64(password)}`;
}

async function send(path, init) {
  const response = await fetch(path, { ...init, headers: { Token: token } }).catch(() => {
    throw new Error("The node does not answer.");
  });
  const answer = await response.json();
  if (response.ok) return answer;
  if (response.status === 401) session.dispatchEvent(new Event("loginneeded"));
  throw Object.assign(new Error(answer.error), { status: response.status });
}

/** Parameters that are empty are left out. */
export function get(path, parameters = {}, method = "GET") {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return send(`${path}?${new URLSearchParams(given)}`, { method });
}

/** One page of the first statement in request.cql. If that fails, the answer has `failure`. */
export function run(request) {
  return send("console/query", { method: "POST", body: JSON.stringify(request) });
}

/** Every row, as an object of texts by column name. */
export async function select(cql) {
  const rows = [];
  let page = {};
  do {
    page = await run({ cql, paging_state: page.paging_state });
    if (page.failure) throw new Error(page.failure);
    for (const row of page.rows) {
      rows.push(Object.fromEntries(page.columns.map(({ name }, i) => [name, row[i]])));
    }
  } while (page.paging_state);
  return rows;
}

export const literal = (text) => `'${text.replaceAll("'", "''")}'`;

const SYSTEM_KEYSPACE = /^system(_(auth|distributed|schema|traces|views|virtual_schema))?$/;
export const isSystem = (keyspace) => SYSTEM_KEYSPACE.test(keyspace);

/** The users' own, by name. */
export async function keyspaceNames() {
  const rows = await select("SELECT keyspace_name FROM system_schema.keyspaces");
  const names = rows.map((row) => row.keyspace_name);
  return names.filter((name) => !isSystem(name)).sort();
}
