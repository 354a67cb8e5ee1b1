// Turning label images (one byte a pixel) into coloured layers, and placing their name tags.

const MARK_ALPHA = 140;
const GUESS_ALPHAS = [55, 125];
const STRIPES_ACROSS = 110;

function layer({ width, height }, colourAt) {
  const pixels = new ImageData(width, height);
  for (let y = 0, i = 0; y < height; y++) {
    for (let x = 0; x < width; x++, i++) {
      const colour = colourAt(i, x, y);
      if (colour) pixels.data.set(colour, 4 * i);
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

function onBorder(ids, { width, height }, i, x, y) {
  return (
    (x > 0 && ids[i - 1] !== ids[i]) ||
    (y > 0 && ids[i - width] !== ids[i]) ||
    (x < width - 1 && ids[i + 1] !== ids[i]) ||
    (y < height - 1 && ids[i + width] !== ids[i])
  );
}

function colours(classes, alpha, whiteness = 0) {
  const table = [];
  for (const { id, rgb } of classes)
    table[id] = [...rgb.map((v) => v + (255 - v) * whiteness), alpha];
  return table;
}

// Marks are solid with a bright outline; the guess is striped, and shows only where there are none.
export function labelLayer(size, classes, marks, guess) {
  const fill = colours(classes, MARK_ALPHA);
  const outline = colours(classes, 235, 0.65);
  const stripes = GUESS_ALPHAS.map((alpha) => colours(classes, alpha));
  const stripe = Math.max(2, Math.round(size.width / STRIPES_ACROSS));
  // One number for each thing shown: a marked class, a guessed class from 256 on, or -1.
  const shown = Int16Array.from(marks, (id, i) => {
    if (fill[id]) return id;
    return guess && fill[guess[i]] ? 256 + guess[i] : -1;
  });
  const canvas = layer(size, (i, x, y) => {
    const id = shown[i];
    if (id < 0) return null;
    if (id < 256) return (onBorder(shown, size, i, x, y) ? outline : fill)[id];
    return stripes[Math.floor((x + y) / stripe) % 2][id - 256];
  });
  return { canvas, tags: tags(size, classes, shown) };
}

// What a click would paint.
export function previewLayer(size, mask, rgb) {
  const [fill, outline] = [
    [...rgb, 110],
    [255, 255, 255, 255],
  ];
  return layer(size, (i, x, y) => mask[i] && (onBorder(mask, size, i, x, y) ? outline : fill));
}

// For each thing shown, the point that lies deepest inside it, and how deep that is in pixels.
function tags(size, classes, shown) {
  const { width, height } = size;
  const depth = new Uint16Array(shown.length);
  for (let y = 1; y < height - 1; y++) {
    for (let x = 1, i = y * width + 1; x < width - 1; x++, i++) {
      if (!onBorder(shown, size, i, x, y)) depth[i] = Math.min(depth[i - 1], depth[i - width]) + 1;
    }
  }
  const deepest = [];
  for (let i = shown.length - width - 1; i > width; i--) {
    depth[i] = Math.min(depth[i], depth[i + 1] + 1, depth[i + width] + 1);
    if (shown[i] >= 0 && depth[i] > (depth[deepest[shown[i]]] ?? 0)) deepest[shown[i]] = i;
  }
  return classes.flatMap(({ id, name }) => {
    const [marked, guessed] = [deepest[id], deepest[256 + id]];
    return [
      [marked, name],
      [guessed, `${name}?`],
    ]
      .filter(([i]) => i !== undefined)
      .map(([i, text]) => ({ text, point: [i % width, Math.floor(i / width)], depth: depth[i] }));
  });
}
