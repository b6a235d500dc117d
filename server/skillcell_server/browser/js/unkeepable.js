// The records of this origin's IndexedDB that hold something which cannot be written down, each as
// [database, store, position, kind]. Playwright would save such a value as an empty object.
async () => {
  const KEPT = /^(Object|Array|Map|Set|Date|RegExp|.*Error|ArrayBuffer|(Big)?(Int|Uint|Float)\d+(Clamped)?Array)$/;
  const result = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });

  function lostKind(record) {
    const values = new Set([record]); // It grows while it is gone through.
    for (const value of values) {
      if (typeof value !== "object" || value === null) continue;
      const kind = Object.prototype.toString.call(value).slice(8, -1);
      if (!KEPT.test(kind)) return kind;
      if (kind === "Map") for (const pair of value) values.add(pair);
      else if (kind === "Set") for (const inner of value) values.add(inner);
      else if (kind === "Object" || kind === "Array") for (const inner of Object.values(value)) values.add(inner);
    }
    return null;
  }

  const found = [];
  for (const { name } of await indexedDB.databases()) {
    const database = await result(indexedDB.open(name));
    for (const store of database.objectStoreNames) {
      const records = await result(database.transaction(store).objectStore(store).getAll());
      records.forEach((record, position) => {
        const kind = lostKind(record);
        if (kind) found.push([name, store, position, kind]);
      });
    }
    database.close();
  }
  return found;
}
