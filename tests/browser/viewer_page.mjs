// What a user can see and do on a page that has the flame graph viewer.

import {Browser} from './browser.mjs';

const rowPixels = 17;

/** Notes what is written on each canvas since it was last cleared, which setting its width does. */
const labelRecorder = `{
  const {fillText} = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function(text, ...rest) {
    this.canvas.labels.push(text);
    fillText.call(this, text, ...rest);
  };
  const width = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, 'width');
  Object.defineProperty(HTMLCanvasElement.prototype, 'width', {...width, set(pixels) {
    this.labels = [];
    width.set.call(this, pixels);
  }});
}`;

/** Graphs are counted from the left. */
const canvasOf = (graph) => `document.querySelectorAll('.scroller canvas')[${graph}]`;

export class ViewerPage {
  static async start(folder) {
    const browser = await Browser.start(folder);
    await browser.send('Page.addScriptToEvaluateOnNewDocument', {source: labelRecorder});
    return new ViewerPage(browser);
  }

  constructor(browser) {
    this.browser = browser;
  }

  async open(path) {
    await this.browser.open(path);
    await this.browser.until('!document.querySelector(".viewer > script")');
    await this.browser.nextFrame();
  }

  /** The text of each element that has any. */
  texts(selector) {
    return this.browser.value(`Array.from(document.querySelectorAll('${selector}'),
      ({innerText}) => innerText.trim().replace(/\\s+/g, ' ')).filter(Boolean)`);
  }

  async text(selector) {
    return (await this.texts(selector)).join(' | ');
  }

  /** From the first row in sight, and each from the left. */
  labels(graph) {
    return this.browser.value(`${canvasOf(graph)}.labels`);
  }

  /** `across` is a share of the graph's width, and `row` counts those in sight from the bottom. */
  async place(graph, across, row) {
    const {left, bottom, width} =
      await this.browser.value(`${canvasOf(graph)}.getBoundingClientRect().toJSON()`);
    return {x: Math.round(left + across * width), y: Math.round(bottom - (row + 0.5) * rowPixels)};
  }

  async tipAt(graph, across, row) {
    await this.browser.hover(await this.place(graph, across, row));
    return this.texts('.tip p');
  }

  async clickAt(graph, across, row) {
    await this.browser.click(await this.place(graph, across, row));
  }

  /** The distinct colours of 12 pixels along the foot of a row, where no letter reaches. */
  coloursAt(graph, across, row) {
    return this.browser.value(`{
      const canvas = ${canvasOf(graph)};
      const copy = new OffscreenCanvas(12, 1).getContext('2d', {willReadFrequently: true});
      copy.drawImage(canvas, -Math.round(${across} * canvas.width),
        ${row * rowPixels + 2} - canvas.height);
      const pixels = new DataView(copy.getImageData(0, 0, 12, 1).data.buffer);
      [...new Set(Array.from({length: 12}, (_, x) => pixels.getUint32(4 * x).toString(16)))].sort();
    }`);
  }

  async clickButton(text) {
    await this.browser.click(await this.browser.value(`{
      const button = Array.from(document.querySelectorAll('button'))
        .find(({textContent}) => textContent === ${JSON.stringify(text)});
      button.scrollIntoView({block: 'nearest'});
      const {x, y, height} = button.getBoundingClientRect();
      ({x: x + 5, y: y + height / 2});
    }`));
  }

  async switchTo(resolver) {
    await this.clickButton(resolver);
    await this.browser.until(
      `document.querySelector('[aria-pressed=true]').textContent === ${JSON.stringify(resolver)}`);
  }

  async search(query) {
    await this.browser.press('/');
    await this.browser.send('Input.insertText', {text: query});
    return this.text('.matched');
  }
}
