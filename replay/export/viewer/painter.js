// Draws the visible rows of a graph on a canvas.

import {Kind, isMark, kindTraits} from './kinds.js';
import {shortened} from './text.js';

/**
 * @typedef {import('./graph.js').Box} Box
 * @typedef {import('./graph.js').Graph} Graph
 * @typedef {import('./graph.js').Sliver} Sliver
 */

const inkColour = '#1c2430';
const matchColour = '#c4009b';
const labelFont = '11.5px ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace';
const leastLabelledRowPixels = 11;
/** Of what a search does not match. */
const fadedAlpha = 0.4;

/** Where the rows of a graph are on its canvas. */
export class Camera {
  /**
   * @param {number} height Of the canvas.
   * @param {number} rowHeight
   * @param {number} base From the edge at which the graph starts to its first row.
   * @param {boolean} isInverted An inverted graph hangs from the top.
   */
  constructor(height, rowHeight, base, isInverted) {
    this.height = height;
    this.rowHeight = rowHeight;
    this.base = base;
    this.isInverted = isInverted;
  }

  /**
   * The top of `count` rows that start with `row`.
   * @param {number} row
   */
  topOf(row, count = 1) {
    const near = this.base + row * this.rowHeight;
    return this.isInverted ? near : this.height - near - count * this.rowHeight;
  }

  /** @param {number} y */
  rowAt(y) {
    return Math.floor(((this.isInverted ? y : this.height - y) - this.base) / this.rowHeight);
  }
}

/**
 * Clears a canvas, and gives it as many pixels as the screen has there.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** @param {CanvasRenderingContext2D} context */
function hatching(context) {
  const tile = document.createElement('canvas');
  tile.width = 6;
  tile.height = 6;
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext('2d'));
  pen.fillStyle = '#fff';
  pen.fillRect(0, 0, 6, 6);
  pen.fillStyle = '#7b8594';
  for (let step = 0; step < 6; step++) pen.fillRect(step, 5 - step, 1, 1);
  return /** @type {CanvasPattern} */ (context.createPattern(tile, 'repeat'));
}

/**
 * Where colour has nothing to say, it tells neighbours apart. These hues are not those of any tone.
 * @param {string} name
 */
function plainColour(name) {
  let hash = 0;
  for (const letter of name.slice(-24)) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
  return `hsl(${130 + hash % 45}, ${22 + hash % 17}%, ${70 + hash % 13}%)`;
}

export class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Graph} graph
   * @param {Camera} camera
   * @param {{colours: import('./kinds.js').Colours, isMatch: boolean[] | null}} look `isMatch` is
   *     by name, and null without a search.
   */
  constructor(context, graph, camera, {colours, isMatch}) {
    this.context = context;
    this.graph = graph;
    this.camera = camera;
    this.isMatch = isMatch;
    const hatched = hatching(context);
    this.fills = kindTraits.map(({tone}, kind) => isMark(kind) ? hatched : colours[tone]);
    this.hasLabels = camera.rowHeight >= leastLabelledRowPixels;
    const edges = [camera.rowAt(0), camera.rowAt(camera.height)];
    this.firstRow = Math.max(0, Math.min(...edges));
    this.endRow = Math.min(graph.rowCount, Math.max(...edges) + 1);
    context.font = labelFont;
    context.textBaseline = 'middle';
    this.letterWidth = context.measureText('m').width;
  }

  paint() {
    // Of rows that share a pixel, one is drawn.
    const stride = Math.max(1, Math.floor(1 / this.camera.rowHeight));
    for (let row = this.firstRow; row < this.endRow; row += stride) {
      for (const box of this.graph.boxesIn(row)) this.paintBox(box, stride);
    }
    for (const sliver of this.graph.slivers) this.paintSliver(sliver);
  }

  /**
   * Frames the visible boxes of a name.
   * @param {number} name
   */
  outlineAll(name) {
    if (!this.hasLabels) return;
    for (let row = this.firstRow; row < this.endRow; row++) {
      for (const box of this.graph.boxesIn(row)) {
        if (box.name === name) this.outline(box, inkColour, 1);
      }
    }
  }

  /** @param {{row: number, left: number, width: number}} box */
  outline({row, left, width}, colour = inkColour, thickness = 2) {
    const {context, camera} = this;
    const [x, right] = [Math.round(left), Math.round(left + width)];
    context.globalAlpha = 1;
    context.strokeStyle = colour;
    context.lineWidth = thickness;
    context.strokeRect(x + thickness / 2, Math.round(camera.topOf(row)) + thickness / 2,
      right - x - 1 - thickness, Math.round(camera.rowHeight) - 1 - thickness);
  }

  /**
   * Fills whole pixels, since blurred edges would mix the colours.
   * @param {number} left
   * @param {number} right
   * @param {number} row
   * @param {number} count Of rows.
   */
  fill(left, right, row, count) {
    const top = this.camera.topOf(row, count);
    const bottom = top + count * this.camera.rowHeight - (this.hasLabels ? 1 : 0);
    const [x, y] = [Math.round(left), Math.round(top)];
    this.context.fillRect(x, y, Math.round(right) - x, Math.round(bottom) - y);
  }

  /**
   * @param {number} kind
   * @param {number} name
   */
  choose(kind, name) {
    const names = this.graph.side.tree.names;
    this.context.fillStyle = kind === Kind.plain ? plainColour(names[name]) : this.fills[kind];
    this.context.globalAlpha = this.isMatch && !this.isMatch[name] ? fadedAlpha : 1;
  }

  /**
   * @param {Box} box
   * @param {number} rows
   */
  paintBox(box, rows) {
    const kinds = this.graph.kindsOf(box);
    const weight = kinds.reduce((sum, part) => sum + part);
    const width = box.width - (this.hasLabels && box.width >= 4 ? 1 : 0);
    const isMatch = this.isMatch !== null && this.isMatch[box.name];
    const hasOutline = this.hasLabels && width >= 8;
    let left = box.left;
    kinds.forEach((part, kind) => {
      if (part === 0) return;
      this.choose(kind, box.name);
      if (isMatch && !hasOutline) this.context.fillStyle = matchColour;
      this.fill(left, left + width * part / weight, box.row, rows);
      left += width * part / weight;
    });
    if (this.hasLabels) this.label(box, kinds[Kind.gap] + kinds[Kind.cut] > 0);
    if (isMatch && hasOutline) this.outline(box, matchColour, 2);
  }

  /**
   * @param {Box} box
   * @param {boolean} isHatched
   */
  label(box, isHatched) {
    const {context, camera} = this;
    const room = Math.floor((box.width - 7) / this.letterWidth);
    if (room < 3) return;
    const name = this.graph.side.tree.names[box.name] || '[no name]';
    const explained = `${name} unknown calls`;
    const text = isHatched && explained.length <= room ? explained : shortened(name, room);
    const top = Math.round(camera.topOf(box.row));
    context.globalAlpha = this.isMatch && !this.isMatch[box.name] ? 0.65 : 1;
    let left = box.left + 3;
    if (isHatched) {
      const width = text.length * this.letterWidth;
      left = box.left + (box.width - width) / 2;
      context.fillStyle = '#fff';
      context.fillRect(left - 2, top + 1, width + 4, camera.rowHeight - 3);
    }
    context.fillStyle = isHatched ? '#566273' : '#000';
    context.fillText(text, Math.round(left), top + Math.round(camera.rowHeight / 2), box.width - 6);
  }

  /** @param {Sliver} sliver */
  paintSliver({column, entry, box}) {
    const {graph, isMatch} = this;
    const end = Math.min(this.endRow, graph.side.depth[entry]);
    const first = Math.max(this.firstRow, box.row);
    if (first >= end) return;
    const path = isMatch && graph.pathOf(entry, end);
    const matchKind = -1;
    /** @param {number} row */
    const kindAt = (row) => isMatch && path && isMatch[path[row]] ?
      matchKind : graph.side.kinds.at(entry, graph.positionAt(entry, row));
    for (let row = first, count = 1; row < end; row += count) {
      const kind = kindAt(row);
      count = 1;
      while (!this.hasLabels && row + count < end && kindAt(row + count) === kind) count++;
      this.choose(Math.max(kind, 0), box.name);
      this.context.globalAlpha = isMatch && kind !== matchKind ? fadedAlpha : 1;
      if (kind === matchKind) this.context.fillStyle = matchColour;
      this.fill(column, column + 1, row, count);
    }
  }
}
