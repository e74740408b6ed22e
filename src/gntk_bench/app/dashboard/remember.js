// Writes each entry to the browser's storage. What the user has changed since stays, until ours
// changes too; in an object, field by field.
function remember(entries) {
  const read = (key) => JSON.parse(localStorage.getItem(key));
  const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
  for (const [key, ours] of Object.entries(entries)) {
    const before = read(`gntk-bench:${key}`);
    let value = read(key);
    if (value === null || before === null) {
      value = ours;
    } else if (typeof ours === "object") {
      for (const field in ours) {
        if (!same(ours[field], before[field])) value[field] = ours[field];
      }
    }
    localStorage.setItem(key, JSON.stringify(value));
    localStorage.setItem(`gntk-bench:${key}`, JSON.stringify(ours));
  }
}
