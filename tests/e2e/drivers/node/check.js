// The Node driver's side of test_drivers.py, which says what each line means.

const {setTimeout: sleep} = require('node:timers/promises');
const {Client, types} = require('cassandra-driver');

const address = (host) => host.address.split(':')[0];

function printRing(client) {
  for (const host of client.hosts.values()) {
    console.log(`node ${address(host)} ${host.datacenter} ${host.rack} ${host.tokens.length}`);
  }
  for (let key = -50; key < 50; key++) {
    const bytes = Buffer.alloc(4);
    bytes.writeInt32BE(key);
    console.log(`replicas ${key}`, ...client.getReplicas('shop', bytes).map(address));
  }
}

async function page(client) {
  for (let key = 0; key < 1000; key++) {
    await client.execute('INSERT INTO shop.items (k, v) VALUES (?, ?)', [key, 3 * key]);
  }
  let [rows, sum, pages, pageState] = [0, 0, 0, undefined];
  do {
    const result = await client.execute('SELECT v FROM shop.items', [], {fetchSize: 64, pageState});
    pageState = result.pageState;
    pages++;
    rows += result.rows.length;
    sum += result.rows.reduce((total, row) => total + row.v, 0);
  } while (pageState);
  console.log(`paged ${rows} ${sum} ${pages}`);
}

async function followSchemaChange(client) {
  // The driver keeps this metadata until an event tells it otherwise.
  const hasColumn = async () =>
      'colour' in (await client.metadata.getTable('shop', 'items')).columnsByName;
  const read = async () =>
      (await client.execute('SELECT * FROM shop.items WHERE k = ?', [7])).first().colour;
  if ((await hasColumn()) || (await read()) !== undefined) {
    throw new Error('the column exists too early');
  }
  console.log('waiting');
  while (!(await hasColumn()) || (await read()) === null) {
    await sleep(50);
  }
  console.log(`added ${await read()}`);
}

async function main() {
  const client = new Client({
    contactPoints: [process.argv[2]],
    localDataCenter: 'east',
    queryOptions: {prepare: true, consistency: types.consistencies.quorum},
  });
  await client.connect();
  printRing(client);
  await page(client);
  await followSchemaChange(client);
  await client.shutdown();
}

main();
