// The TypeScript client's side of test_drivers.py. Its argument is the endpoint.
'use strict';
const assert = require('node:assert/strict');
const astra = require('@datastax/astra-db-ts');

async function useCollection(db) {
  const posts = await db.createCollection('posts', {vector: {dimension: 2, metric: 'euclidean'}});
  const numbers = [...Array(55).keys()];
  const at = (n) => new Date(1e12 + n);
  const {insertedCount} = await posts.insertMany(
      numbers.map((n) => ({_id: n, at: at(n), tags: [`t${n % 5}`], $vector: [n, 1]})));
  assert.equal(insertedCount, 55);
  await assert.rejects(
      posts.insertOne({_id: 3}),
      (error) => error.errorDescriptors[0].errorCode === 'DOCUMENT_ALREADY_EXISTS');

  const ids = async (cursor) => (await cursor.toArray()).map((post) => post._id);
  assert.deepEqual(await ids(posts.find({}).sort({at: -1})), [...numbers].reverse());
  assert.deepEqual(await ids(posts.find({}).sort({$vector: [7.1, 1]}).limit(3)), [7, 8, 6]);
  assert.equal((await posts.updateMany({_id: {$in: numbers}}, {$inc: {n: 2}})).modifiedCount, 55);
  assert.deepEqual(
      await posts.findOneAndUpdate({_id: 1}, {$push: {tags: 'x'}}, {returnDocument: 'after'}),
      {_id: 1, at: at(1), tags: ['t1', 'x'], n: 2});
  assert.equal((await posts.deleteMany({tags: 't0'})).deletedCount, 11);
  assert.equal(await posts.countDocuments({}, 100), 44);
  assert.deepEqual(await db.listCollections({nameOnly: true}), ['posts']);
  await posts.drop();
  console.log('collections');
}

async function useTable(db) {
  await db.createType('address', {definition: {fields: {city: 'text', zip: 'int'}}});
  const columns = {
    game: 'text',
    round: 'int',
    big: 'bigint',
    huge: 'varint',
    price: 'decimal',
    id: 'uuid',
    at: 'timestamp',
    day: 'date',
    clock: 'time',
    took: 'duration',
    host: 'inet',
    photo: 'blob',
    notes: 'text',
    style: {type: 'vector', dimension: 2},
    fans: {type: 'set', valueType: 'text'},
    scores: {type: 'map', keyType: 'int', valueType: 'float'},
    home: {type: 'userDefined', udtName: 'address'},
  };
  const primaryKey = {partitionBy: ['game'], partitionSort: {round: 1}};
  const games = await db.createTable('games', {definition: {columns, primaryKey}});
  await games.createIndex('by_big', 'big');
  await games.createVectorIndex('by_style', 'style', {options: {metric: 'euclidean'}});
  await games.createTextIndex('by_notes', 'notes');

  const row = {
    game: 'chess',
    round: 0,
    big: 2n ** 62n + 1n,
    huge: 10n ** 30n + 1n,
    price: new astra.BigNumber('0.1000000000000000000001'),
    id: astra.uuid.v4(),
    at: new Date(1e12),
    day: astra.date('2024-02-29'),
    clock: astra.time('01:02:03.000000004'),
    took: astra.duration('1y2d3s4ms'),
    host: astra.inet('10.0.0.1'),
    photo: astra.blob(Buffer.from([0, 255])),
    notes: 'long openings',
    style: astra.vector([0, 1]),
    fans: new Set(['a', 'b']),
    scores: new Map([[1, 0.5]]),
    home: {city: 'Oslo', zip: 150},
  };
  assert.deepEqual((await games.insertOne(row)).insertedId, {game: 'chess', round: 0});
  const {photo, style, host, ...plain} = await games.findOne({game: 'chess', round: 0});
  assert.deepEqual(
      [[...photo.asBuffer()], style.asArray(), host.toString()], [[0, 255], [0, 1], '10.0.0.1']);
  assert.deepEqual({...plain, photo: row.photo, style: row.style, host: row.host}, row);

  const numbers = [...Array(45).keys()].map((n) => n + 1);
  await games.insertMany(
      numbers.map((n) => ({game: 'go', round: n, big: BigInt(-n), style: astra.vector([n, 1])})));
  const rounds = async (cursor) => (await cursor.toArray()).map((game) => game.round);
  assert.deepEqual(await rounds(games.find({}).sort({big: -1})), [0, ...numbers]);
  assert.deepEqual(
      await rounds(games.find({}).sort({style: astra.vector([7.1, 1])}).limit(3)), [7, 8, 6]);
  assert.deepEqual(await rounds(games.find({notes: {$match: 'opening'}})), [0]);

  await games.updateOne({game: 'go', round: 1}, {$set: {notes: 'short'}, $push: {fans: 'c'}});
  await games.deleteMany({game: 'go', round: {$gt: 2}});
  await games.deleteOne({game: 'go', round: 2});
  assert.deepEqual(
      await games.find({game: 'go'}).project({notes: 1, fans: 1}).toArray(),
      [{notes: 'short', fans: new Set(['c'])}]);
  await games.alter({operation: {add: {columns: {extra: 'int'}}}});
  const definition = await games.definition();
  assert.deepEqual([definition.columns.extra.type, definition.primaryKey], ['int', primaryKey]);
  assert.deepEqual(await games.listIndexes({nameOnly: true}), ['by_big', 'by_style', 'by_notes']);
  await db.dropTableIndex('by_big');
  await games.drop();
  await db.dropType('address');
  assert.deepEqual(await db.listTables({nameOnly: true}), []);
  console.log('tables');
}

async function main() {
  const token = new astra.UsernamePasswordTokenProvider('anyone', 'anything');
  const client = new astra.DataAPIClient(token, {environment: 'other'});
  const db = client.db(process.argv[2]);
  await db.admin({environment: 'other'}).createKeyspace('app', {updateDbKeyspace: true});
  await useCollection(db);
  await useTable(db);
  await client.close();
}

main();
