// What the user dropped or chose, as [{path, file}] with paths relative to what they picked.

export const chosenFiles = (input) =>
  [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

export async function droppedFiles(transfer, onCount) {
  // The browser empties the transfer as soon as this function first waits.
  const items = [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  const found = [];

  async function visit(entry) {
    if (entry instanceof File) {
      found.push({ path: entry.name, file: entry });
    } else if (entry.isFile) {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      onCount(found.push({ path: entry.fullPath.slice(1), file }));
    } else {
      // A folder is listed a hundred entries at a time.
      const reader = entry.createReader();
      const more = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      for (let entries; (entries = await more()).length; ) await Promise.all(entries.map(visit));
    }
  }

  await Promise.all(items.map(visit));
  return found;
}

// The files end to end, cut into blobs of `size` bytes. Nothing is read until a blob is sent.
export function cutIntoParts(files, size) {
  const parts = [];
  let room = 0;
  for (const { file } of files) {
    for (let start = 0; start < file.size; ) {
      if (!room) {
        parts.push([]);
        room = size;
      }
      const length = Math.min(room, file.size - start);
      parts.at(-1).push(file.slice(start, start + length));
      start += length;
      room -= length;
    }
  }
  return parts.map((pieces) => new Blob(pieces));
}
