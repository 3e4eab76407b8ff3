// Drives headless Chromium through its DevTools pipe, with a user's pointer and keys.

import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {pathToFileURL} from 'node:url';

const quietFlags = [
  '--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync',
  '--disable-background-networking', '--disable-component-update', '--disable-dev-shm-usage',
];
/** Chromium does nothing of its own for a key without its code. */
const keyCodes = {Tab: 9, Enter: 13, Escape: 27};

export class Browser {
  /** `folder` is for the browser's own files. */
  static async start(folder, width = 1280, height = 900) {
    const browser = new Browser(folder);
    const {targetId} = await browser.send('Target.createTarget', {url: 'about:blank'});
    const attached = await browser.send('Target.attachToTarget', {targetId, flatten: true});
    browser.sessionId = attached.sessionId;
    for (const part of ['Page', 'Runtime', 'Log', 'Network']) await browser.send(`${part}.enable`);
    await browser.send('Emulation.setFocusEmulationEnabled', {enabled: true});
    await browser.resize(width, height);
    return browser;
  }

  constructor(folder) {
    const flags = [...quietFlags, '--remote-debugging-pipe', `--user-data-dir=${folder}`];
    // It refuses to start its sandbox as root.
    if (process.getuid() === 0) flags.push('--no-sandbox');
    this.child = spawn(process.env.CHROMIUM || 'chromium-headless-shell', flags,
      {stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe']});
    this.lastId = 0;
    this.waiting = new Map();
    /** The page's errors, breaches of its security policy among them, and all that it asked for. */
    this.errors = [];
    this.requests = [];
    let log = '';
    let unread = '';
    this.child.stderr.on('data', (text) => log += text);
    this.child.stdio[4].setEncoding('utf8').on('data', (text) => {
      const messages = (unread + text).split('\0');
      unread = messages.pop();
      for (const message of messages) this.receive(JSON.parse(message));
    });
    this.closed = once(this.child, 'close').then(() => {
      for (const settle of this.waiting.values()) settle({error: {message: `it ended:\n${log}`}});
    });
  }

  receive(message) {
    const {id, method, params} = message;
    if (method === 'Runtime.exceptionThrown') {
      this.errors.push(params.exceptionDetails.exception.description);
    }
    if (method === 'Log.entryAdded') this.errors.push(params.entry.text);
    if (method === 'Network.requestWillBeSent') this.requests.push(params.request.url);
    const settle = this.waiting.get(id || method);
    this.waiting.delete(id || method);
    if (settle) settle(message);
  }

  /** Waits for the reply that has this id, or the next event of this name. */
  async awaitMessage(key) {
    const {error, result} = await new Promise((settle) => this.waiting.set(key, settle));
    if (error) throw new Error(`Chromium: ${error.message}`);
    return result;
  }

  send(method, params = {}) {
    const id = ++this.lastId;
    const message = JSON.stringify({id, method, params, sessionId: this.sessionId});
    this.child.stdio[3].write(`${message}\0`);
    return this.awaitMessage(id);
  }

  /** The value of an expression in the page. */
  async value(expression) {
    const {result, exceptionDetails} =
      await this.send('Runtime.evaluate', {expression, awaitPromise: true, returnByValue: true});
    if (exceptionDetails) throw new Error(`${expression}: ${result.description}`);
    return result.value;
  }

  async until(condition) {
    while (!await this.value(condition)) {
      if (this.errors.length > 0) throw new Error(this.errors.join('\n'));
      await this.nextFrame();
    }
  }

  nextFrame() {
    return this.value('new Promise((done) => requestAnimationFrame(() => setTimeout(done)))');
  }

  async resize(width, height, deviceScaleFactor = 1) {
    await this.send('Emulation.setDeviceMetricsOverride',
      {width, height, deviceScaleFactor, mobile: false});
  }

  async open(path) {
    this.errors = [];
    this.requests = [];
    const loaded = this.awaitMessage('Page.loadEventFired');
    await this.send('Page.navigate', {url: pathToFileURL(path).href});
    await loaded;
  }

  hover({x, y}) {
    return this.send('Input.dispatchMouseEvent', {type: 'mouseMoved', x, y});
  }

  async click({x, y}) {
    for (const type of ['mousePressed', 'mouseReleased']) {
      await this.send('Input.dispatchMouseEvent', {type, x, y, button: 'left', clickCount: 1});
    }
  }

  /** Each is a letter, or a name such as "ArrowUp". */
  async press(...keys) {
    for (const key of keys) {
      const text = key.length === 1 ? key : {Enter: '\r'}[key];
      const event = {key, windowsVirtualKeyCode: keyCodes[key]};
      await this.send('Input.dispatchKeyEvent', {type: 'keyDown', text, ...event});
      await this.send('Input.dispatchKeyEvent', {type: 'keyUp', ...event});
    }
  }

  async close() {
    // It ends when its pipe does.
    this.child.stdio[3].end();
    await this.closed;
  }
}
