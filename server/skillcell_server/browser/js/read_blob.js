// A blob: or data: URL's type and base64. It runs in the page's own world, and the page owns the bytes anyway.
async ([url, maxBytes]) => {
  const blob = await (await fetch(url)).blob();
  if (blob.size > maxBytes) throw new Error(`The file is over the limit of ${maxBytes} bytes`);
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.onloadend = resolve;
    reader.readAsDataURL(blob);
  });
  return [blob.type, reader.result.slice(reader.result.lastIndexOf(",") + 1)];
}
