// The flame graph viewer: it holds the state, and takes over each element of the class "viewer".

import {MisattributionList} from './misattributions.js';
import {answerSide, profileLoader, trueSide} from './profile.js';
import {Stage} from './stage.js';
import {element, matcherOf, shareText} from './text.js';
import {Toolbar} from './toolbar.js';
import {
  Selection, boxFilter, findMatches, matchFilter, misattributionFilter, replaces,
} from './zoom.js';

/**
 * @typedef {import('./zoom.js').Filter} Filter
 * @typedef {{view: number, filters: Filter[], isInverted: boolean, fits: boolean}} State
 */

class Viewer {
  /**
   * @param {HTMLElement} root
   * @param {import('./profile.js').PageData} data
   * @param {(view: number) => Promise<import('./profile.js').Profile>} load
   * @param {import('./profile.js').Profile} profile That of the last view.
   */
  constructor(root, data, load, profile) {
    this.root = root;
    this.colours = data.colours;
    this.load = load;
    /** @type {State} */
    this.state = {view: data.views.length - 1, filters: [], isInverted: false, fits: false};
    this.wantedView = this.state.view;
    /** @type {{state: State, query: string, scrolled: number}[]} */
    this.history = [];
    this.selection = new Selection(profile, [], false);
    /** @type {import('./zoom.js').Matcher | null} */
    this.matches = null;
    this.toolbar = new Toolbar(data.views.map(({name}) => name), this.actions());
    this.stage = new Stage(profile.sides.length, data.colours, this.choose.bind(this));
    this.list = new MisattributionList(this.explain.bind(this));
    this.list.root.hidden = !profile.hasTruth;
    for (const [tone, colour] of Object.entries(data.colours)) {
      root.style.setProperty(`--${tone}`, colour);
    }
    const graphs = element('div', {}, this.toolbar.root, this.stage.root, this.toolbar.footer);
    root.replaceChildren(graphs, this.list.root);
    root.classList.add(profile.hasTruth ? 'compared' : 'single');
    this.adopt(profile, []);
    // The width also changes when the page gets its scroll bar.
    let {clientWidth} = graphs;
    const resize = () => {
      ({clientWidth} = graphs);
      this.draw(this.stage.scrolled);
    };
    new ResizeObserver(() => clientWidth === graphs.clientWidth || resize()).observe(graphs);
    addEventListener('resize', resize);
  }

  /** @returns {import('./toolbar.js').ToolbarListener} */
  actions() {
    return {
      switchTo: (view) => this.switchTo(view),
      search: () => {
        this.search();
        this.stage.paintAll();
      },
      zoomToMatches: () => {
        const label = `search: ${this.toolbar.field.value}`;
        if (this.matches) this.narrow(matchFilter(this.matches, label));
      },
      invert: () => this.change({isInverted: !this.state.isInverted}),
      fit: () => this.change({fits: !this.state.fits}),
      back: () => this.back(),
      zoom: (filters) => this.zoom(filters),
    };
  }

  /** @param {number} view */
  async switchTo(view) {
    if (view === this.wantedView) return;
    this.wantedView = view;
    const profile = await this.load(view);
    if (view !== this.wantedView) return;
    this.state = {...this.state, view};
    // A zoom into the truth means the same for every resolver, so they can be compared there.
    this.adopt(profile, this.state.filters.filter(({side}) => side === trueSide));
  }

  /**
   * @param {import('./profile.js').Profile} profile
   * @param {Filter[]} filters
   */
  adopt(profile, filters) {
    const {name, answerNote, truthNote, misattributions} = profile.view;
    this.stage.panes.forEach(({title, canvas}, side) => {
      const [words, note] = side === answerSide ? [name, answerNote] : ['The truth', truthNote];
      title.replaceChildren(words, ' ', element('span', {}, note));
      title.hidden = !profile.hasTruth;
      canvas.setAttribute('aria-label', `${words}. The arrow keys move, and Enter zooms`);
    });
    this.toolbar.showLegend(profile, this.colours);
    this.list.show(misattributions);
    this.history = [];
    this.selection.profile = profile;
    this.change({filters});
  }

  /**
   * @param {Partial<State>} changes
   * @param {number} [scrolled]
   */
  change(changes, scrolled) {
    this.state = {...this.state, ...changes};
    const {filters, isInverted} = this.state;
    this.selection = new Selection(this.selection.profile, filters, isInverted);
    this.draw(scrolled);
  }

  /** @param {number} [scrolled] */
  draw(scrolled) {
    const {state, stage, root} = this;
    const hadFocus = root.contains(document.activeElement);
    this.toolbar.show(state, this.selection, this.history.length + state.filters.length > 0);
    stage.show(this.selection, state, scrolled);
    this.search();
    stage.paintAll();
    if (scrolled === undefined) stage.panes.forEach((pane) => pane.showCursor());
    // A button that has just been removed would leave the keyboard nowhere.
    if (hadFocus && !root.contains(document.activeElement)) this.toolbar.backer.focus();
  }

  /** @param {Filter[]} filters */
  zoom(filters, query = this.toolbar.field.value) {
    const {field} = this.toolbar;
    this.history.push({state: this.state, query: field.value, scrolled: this.stage.scrolled});
    field.value = query;
    this.change({filters});
  }

  /** @param {Filter} filter */
  narrow(filter) {
    this.zoom([...this.state.filters.filter((old) => !replaces(filter, old)), filter]);
  }

  back() {
    const last = this.history.pop();
    if (last) this.toolbar.field.value = last.query;
    this.change(last ? last.state : {filters: []}, last && last.scrolled);
  }

  /**
   * @param {import('./pane.js').Pane} pane
   * @param {import('./graph.js').Spot} spot
   */
  choose(pane, {row, entries}) {
    const {graph} = pane;
    if (!graph) return;
    const {profile, side, sideNumber, isInverted} = graph;
    const path = Array.from(graph.pathOf(entries[0], row), (name) => side.tree.names[name]);
    const owner = sideNumber === trueSide ? 'truth' : profile.view.name;
    const label = profile.hasTruth ? `${owner}: ${path[row]}` : path[row];
    const filter = boxFilter(sideNumber, path, isInverted, label);
    if (entries.length === graph.order.length && row < this.selection.anchors[sideNumber]) {
      // A caller of all that is shown leads out of the zoom, whichever side that was made on.
      this.zoom([filter]);
    } else {
      this.narrow(filter);
    }
  }

  /** @param {string} name */
  explain(name) {
    this.zoom([misattributionFilter(name)], `"${name}"`);
    this.stage.root.scrollIntoView({block: 'nearest'});
  }

  /** Marks what the field asks for, and says how much of each side has it. */
  search() {
    const {field, matched} = this.toolbar;
    const {profile, weight} = this.selection;
    matched.value = '';
    this.matches = null;
    try {
      if (field.value !== '') this.matches = matcherOf(field.value);
    } catch (error) {
      matched.value = /** @type {Error} */ (error).message;
    }
    const {matches} = this;
    this.stage.panes.forEach(({look}, side) => {
      look.isMatch = matches && profile.sides[side].tree.names.map(matches);
    });
    if (!matches) return;
    const shares = profile.sides.map((side) => {
      const found = findMatches(side, matches);
      const weights = profile.weights.map((own, entry) => found[entry] < 0 ? 0 : own);
      return shareText(this.selection.sum(weights), weight);
    });
    const scope = weight < profile.total ? 'Matched in the zoom' : 'Matched';
    matched.value = profile.hasTruth ?
      `${scope}: truth ${shares[trueSide]}, ${profile.view.name} ${shares[answerSide]}` :
      `${scope}: ${shares[answerSide]}`;
  }

  /**
   * Returns whether the key means something here.
   * @param {string} key
   */
  press(key) {
    const {field, listener} = this.toolbar;
    if (document.activeElement === field) {
      if (key !== 'Escape') return false;
      field.value = '';
      listener.search();
      this.stage.panes[this.stage.panes.length - 1].canvas.focus();
      return true;
    }
    switch (key) {
      case '/': field.focus(); field.select(); break;
      case 'i': listener.invert(); break;
      case 'f': listener.fit(); break;
      case '0': this.zoom([], ''); break;
      case 'Escape': case 'Backspace': this.back(); break;
      default: return false;
    }
    return true;
  }
}

/** @type {Viewer[]} */
const viewers = [];

/** @param {HTMLElement} root */
async function start(root) {
  const data = JSON.parse(/** @type {HTMLElement} */ (root.firstElementChild).textContent || '');
  const load = profileLoader(data);
  viewers.push(new Viewer(root, data, load, await load(data.views.length - 1)));
}

document.addEventListener('keydown', (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  /** @param {Viewer} viewer */
  const pixelsInSight = ({root}) => {
    const {top, bottom} = root.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0);
  };
  const inSight = viewers.filter((viewer) => pixelsInSight(viewer) > 0)
    .sort((one, other) => pixelsInSight(other) - pixelsInSight(one));
  const viewer = inSight.find(({root}) => root.contains(document.activeElement)) || inSight[0];
  if (viewer && viewer.press(event.key)) event.preventDefault();
});

for (const root of document.querySelectorAll('.viewer')) start(/** @type {HTMLElement} */ (root));
