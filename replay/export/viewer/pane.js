// One side's canvases, and what the pointer and the arrow keys do in them.

import {Camera, Painter, freshContext} from './painter.js';
import {element} from './text.js';

/**
 * @typedef {import('./graph.js').Box} Box
 * @typedef {import('./graph.js').Graph} Graph
 * @typedef {import('./graph.js').Spot} Spot
 *
 * @typedef {object} PaneListener
 * @property {(pane: Pane, spot: Spot | null, x?: number) => void} point
 * @property {(pane: Pane, spot: Spot) => void} choose
 * @property {(row: number) => void} reveal Takes a row of the stage.
 */

export class Pane {
  /**
   * @param {import('./kinds.js').Colours} colours
   * @param {PaneListener} listener
   */
  constructor(colours, listener) {
    this.listener = listener;
    this.title = element('h3');
    this.overview = element('canvas', {'aria-hidden': 'true'});
    this.canvas = element('canvas', {tabindex: '0', role: 'application'});
    /** @type {Graph | null} */
    this.graph = null;
    /** The rows of the stage that lie before the graph's first. */
    this.shift = 0;
    this.camera = new Camera(0, 1, 0, false);
    this.look = {colours, isMatch: /** @type {boolean[] | null} */ (null)};
    /** @type {Box | null} Where the keyboard is. */
    this.cursor = null;
    this.listen();
  }

  listen() {
    const {canvas, listener} = this;
    /** @param {MouseEvent} event */
    const spotUnder = ({offsetX, offsetY}) =>
      this.graph && this.graph.spotAt(offsetX, this.camera.rowAt(offsetY + 0.5));
    canvas.addEventListener('mousemove', (event) => {
      const spot = spotUnder(event);
      canvas.style.cursor = spot ? 'pointer' : '';
      listener.point(this, spot, event.offsetX);
    });
    canvas.addEventListener('click', (event) => {
      const spot = spotUnder(event);
      if (spot) listener.choose(this, spot);
    });
    canvas.addEventListener('mouseleave', () => listener.point(this, null));
    canvas.addEventListener('blur', () => listener.point(this, null));
    canvas.addEventListener('focus', () => this.showCursor());
    canvas.addEventListener('keydown', (event) => {
      if (!event.altKey && !event.ctrlKey && !event.metaKey && this.press(event.key)) {
        event.preventDefault();
      }
    });
  }

  /**
   * @param {Graph} graph
   * @param {number} anchor The row in which the keyboard starts.
   * @param {number} shift
   */
  show(graph, anchor, shift) {
    this.graph = graph;
    this.shift = shift;
    this.cursor = widest(graph.boxesIn(anchor)) || widest(graph.boxesIn(0));
  }

  /** Only if the keyboard is here. */
  showCursor() {
    if (this.canvas.matches(':focus-visible')) this.moveTo(this.cursor);
  }

  /**
   * Returns whether the key means something here.
   * @param {string} key
   */
  press(key) {
    const {graph, cursor} = this;
    if (!graph || !cursor) return false;
    const row = graph.boxesIn(cursor.row);
    const [away, back] = graph.isInverted ? ['ArrowDown', 'ArrowUp'] : ['ArrowUp', 'ArrowDown'];
    switch (key) {
      case 'ArrowLeft': this.moveTo(row[row.indexOf(cursor) - 1]); break;
      case 'ArrowRight': this.moveTo(row[row.indexOf(cursor) + 1]); break;
      case away: this.moveTo(this.climb(cursor, 1)); break;
      case back: this.moveTo(this.climb(cursor, -1)); break;
      case away.replace('Arrow', 'Page'): this.moveTo(this.climb(cursor, 20)); break;
      case back.replace('Arrow', 'Page'): this.moveTo(this.climb(cursor, -20)); break;
      case 'Home': this.moveTo(this.climb(cursor, -Infinity)); break;
      case 'End': this.moveTo(this.climb(cursor, Infinity)); break;
      case 'Enter': case ' ': this.listener.choose(this, graph.spotOf(cursor)); break;
      default: return false;
    }
    return true;
  }

  /**
   * Goes as many of `rows` as there are: through the widest boxes, or back if it is negative.
   * @param {Box} start
   * @param {number} rows
   */
  climb(start, rows) {
    let box = start;
    for (let left = Math.abs(rows); left > 0 && this.graph; left--) {
      const from = box;
      const next = rows < 0 ? from.parent :
        widest(this.graph.boxesIn(from.row + 1).filter(({parent}) => parent === from));
      if (!next || next.row < 0) break;
      box = next;
    }
    return box;
  }

  /** @param {Box | null | undefined} box */
  moveTo(box) {
    this.cursor = box || this.cursor;
    if (!this.cursor || !this.graph) return;
    this.listener.reveal(this.cursor.row + this.shift);
    this.listener.point(this, this.graph.spotOf(this.cursor));
  }

  /**
   * @param {number} rowHeight
   * @param {number} scrolled Pixels from the stage's first row.
   * @param {{pane: Pane, spot: Spot, name: string} | null} pointed
   */
  paint(rowHeight, scrolled, pointed) {
    const {graph, canvas} = this;
    if (!graph) return;
    const base = this.shift * rowHeight - scrolled;
    this.camera = new Camera(canvas.clientHeight, rowHeight, base, graph.isInverted);
    const painter = new Painter(freshContext(canvas), graph, this.camera, this.look);
    painter.paint();
    if (!pointed) return;
    painter.outlineAll(graph.side.tree.names.indexOf(pointed.name));
    if (pointed.pane === this) painter.outline(pointed.spot);
  }

  /** @param {number} rows Of the stage. */
  paintOverview(rows) {
    const {graph, overview} = this;
    if (!graph || overview.clientHeight === 0) return;
    const height = overview.clientHeight;
    const camera = new Camera(height, height / rows, this.shift * height / rows, graph.isInverted);
    new Painter(freshContext(overview), graph, camera, this.look).paint();
  }
}

/**
 * @param {Box[]} boxes
 * @returns {Box | null}
 */
function widest(boxes) {
  if (boxes.length === 0) return null;
  return boxes.reduce((best, box) => box.width > best.width ? box : best);
}
