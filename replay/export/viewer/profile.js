// The stacks as flame_viewer.cpp and flame_packing.hpp put them into the page.
//
// An entry stands for the samples that have the same answer and the same truth. A position counts
// the frames of a stack from its root.

import {isMark, isWrong} from './kinds.js';

/**
 * @typedef {{name: string, inTruth: number, missed: number, added: number}} Misattribution
 *
 * @typedef {object} ViewData
 * @property {string} name
 * @property {string} entries
 * @property {string} answerNote
 * @property {string} truthNote
 * @property {number} answerTree
 * @property {number} [trueTree]
 * @property {Misattribution[]} misattributions
 *
 * @typedef {{views: ViewData[], trees: string[], colours: Record<string, string>}} PageData
 */

/** The numbers of the sides. */
export const answerSide = 0;
export const trueSide = 1;

class Varints {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  next() {
    let byte = this.bytes[this.at++];
    let number = byte & 0x7f;
    // A period can have more bits than the shift operators take.
    for (let scale = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = this.bytes[this.at++];
      number += (byte & 0x7f) * scale;
    }
    return number;
  }

  /**
   * @template {Uint32Array | Float64Array} Numbers
   * @param {Numbers} numbers
   */
  fill(numbers, first = 0) {
    for (let place = first; place < numbers.length; place++) numbers[place] = this.next();
    return numbers;
  }
}

/** @param {string} text */
async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  // TypeScript 4 does not know this class.
  const inflater = new (/** @type {any} */ (window).DecompressionStream)('deflate');
  const inflated = /** @type {any} */ (new Blob([bytes]).stream()).pipeThrough(inflater);
  return new Varints(new Uint8Array(await new Response(inflated).arrayBuffer()));
}

/** A prefix tree in preorder. Node 0 is the empty stack. */
export class Tree {
  /** @param {Varints} input */
  constructor(input) {
    const decoder = new TextDecoder('utf-8', {ignoreBOM: true});
    /** In the order in which boxes stand. */
    this.names = Array.from({length: input.next()}, () => {
      const length = input.next();
      input.at += length;
      return decoder.decode(input.bytes.subarray(input.at - length, input.at));
    });
    const size = input.next() + 1;
    this.name = input.fill(new Uint32Array(size), 1);
    this.parent = new Uint32Array(size);
    this.depth = new Uint32Array(size);
    /** The first node that is not below this one. */
    this.end = new Uint32Array(size).fill(size);
    for (let node = 1; node < size; node++) {
      let parent = node - 1;
      for (let ended = input.next(); ended > 0; ended--) {
        this.end[parent] = node;
        parent = this.parent[parent];
      }
      this.parent[node] = parent;
      this.depth[node] = this.depth[parent] + 1;
    }
  }
}

/** A small number for each frame of each entry, stored once for neighbours that share it. */
class Runs {
  /**
   * @param {Varints} input
   * @param {number} entries
   */
  constructor(input, entries) {
    const start = input.at;
    /** By entry, and one more: its first run. */
    this.first = new Uint32Array(entries + 1);
    for (let entry = 0; entry < entries; entry++) {
      const count = input.next();
      this.first[entry + 1] = this.first[entry] + count;
      for (let left = 2 * count; left > 0; left--) input.next();
    }
    input.at = start;
    /** By run: the position after it. */
    this.ends = new Uint32Array(this.first[entries]);
    this.values = new Uint16Array(this.ends.length);
    for (let entry = 0, run = 0; entry < entries; entry++) {
      for (let left = input.next(), end = 0; left > 0; left--, run++) {
        end += input.next();
        this.ends[run] = end;
        this.values[run] = input.next();
      }
    }
  }

  /**
   * @param {number} entry
   * @param {number} position
   */
  find(entry, position) {
    let low = this.first[entry];
    for (let high = this.first[entry + 1] - 1; low < high;) {
      const middle = (low + high) >>> 1;
      if (this.ends[middle] > position) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /**
   * @param {number} entry
   * @param {number} position
   */
  at(entry, position) {
    return this.values[this.find(entry, position)];
  }

  /**
   * Writes the start, the end and the value of a frame's run to `target`, from `place` on.
   * @param {number} entry
   * @param {number} position
   * @param {Uint32Array} target
   * @param {number} place
   */
  copyRun(entry, position, target, place) {
    const run = this.find(entry, position);
    target[place] = run === this.first[entry] ? 0 : this.ends[run - 1];
    target[place + 1] = this.ends[run];
    target[place + 2] = this.values[run];
  }
}

/** The stacks of one graph. */
export class Side {
  /**
   * @param {Tree} tree
   * @param {Varints} input
   * @param {number} entries
   */
  constructor(tree, input, entries) {
    this.tree = tree;
    this.leaf = input.fill(new Uint32Array(entries));
    this.kinds = new Runs(input, entries);
    this.depth = this.leaf.map((node) => tree.depth[node]);
    // Numbers sort much faster than a comparison does.
    const keys = new Float64Array(entries).map((_, entry) => this.leaf[entry] * entries + entry);
    keys.sort();
    this.entriesByLeaf = this.leaf.map((_, place) => keys[place] % entries);
  }

  /**
   * @param {number} entry
   * @param {number} position
   */
  nameAt(entry, position) {
    let node = this.leaf[entry];
    for (let left = this.depth[entry] - 1 - position; left > 0; left--) {
      node = this.tree.parent[node];
    }
    return this.tree.names[this.tree.name[node]];
  }

  /**
   * The numbers of an entry's names, by position.
   * @param {number} entry
   */
  stackOf(entry) {
    const names = new Uint32Array(this.depth[entry]);
    for (let node = this.leaf[entry]; node > 0; node = this.tree.parent[node]) {
      names[this.tree.depth[node] - 1] = this.tree.name[node];
    }
    return names;
  }
}

/** One resolver's answers, and perhaps the truth of the same samples. */
export class Profile {
  /**
   * @param {ViewData} view
   * @param {Tree[]} trees By side.
   * @param {Varints} input
   */
  constructor(view, trees, input) {
    this.view = view;
    this.size = input.next();
    this.weights = input.fill(new Float64Array(this.size));
    this.samples = input.fill(new Float64Array(this.size));
    this.total = this.weights.reduce((sum, weight) => sum + weight, 0);
    this.sides = trees.map((tree) => new Side(tree, input, this.size));
    /** Of the answers, in thousandths; 0 where there is none. */
    this.confidences = new Runs(input, this.size);
    this.hasTruth = trees.length > 1;
  }

  /**
   * The position of an answer's [gap] or [cut], or -1.
   * @param {number} entry
   */
  markOf(entry) {
    const {first, ends, values} = this.sides[answerSide].kinds;
    for (let run = first[entry]; run < first[entry + 1]; run++) {
      if (isMark(values[run])) return ends[run] - 1;
    }
    return -1;
  }

  /** @param {number} entry */
  hasWrongFrame(entry) {
    const {first, values} = this.sides[answerSide].kinds;
    return values.subarray(first[entry], first[entry + 1]).some(isWrong);
  }

  /**
   * The position on the other side that a frame is judged against, or -1. As in the scores, frames
   * are counted from the leaf, and those beyond a gap from the root.
   * @param {number} side
   * @param {number} entry
   * @param {number} position
   */
  counterpart(side, entry, position) {
    const otherDepth = this.sides[1 - side].depth[entry];
    const fromLeaf = otherDepth - (this.sides[side].depth[entry] - position);
    const mark = this.markOf(entry);
    if (side === answerSide) {
      const other = position > mark ? fromLeaf : position;
      return other >= 0 && other < otherDepth ? other : -1;
    }
    if (fromLeaf <= mark) return Math.min(position, mark);
    const isOuter = position < mark && isWrong(this.sides[answerSide].kinds.at(entry, fromLeaf));
    return isOuter ? position : fromLeaf;
  }
}

/**
 * Returns a function that unpacks a view when it is first asked for.
 * @param {PageData} data
 */
export function profileLoader(data) {
  /** @type {Promise<Tree>[]} */
  const trees = [];
  /** @type {Promise<Profile>[]} */
  const profiles = [];
  /** @param {number} number */
  const treeOf = (number) => {
    if (!trees[number]) trees[number] = unpack(data.trees[number]).then((input) => new Tree(input));
    return trees[number];
  };
  /** @param {ViewData} view */
  const load = async (view) => {
    const sides = [treeOf(view.answerTree)];
    if (view.trueTree !== undefined) sides.push(treeOf(view.trueTree));
    const input = unpack(view.entries);
    return new Profile(view, await Promise.all(sides), await input);
  };
  return (/** @type {number} */ number) => {
    if (!profiles[number]) profiles[number] = load(data.views[number]);
    return profiles[number];
  };
}
