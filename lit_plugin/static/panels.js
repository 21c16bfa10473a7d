// Small changes to LIT 1.3's stock panels, for which its Python layouts have no settings.

const panel = (name) => customElements.get(`${name}-module`);
// A panel in a hidden tab has none.
const menusOf = (module) => module.shadowRoot.querySelector("lit-interpreter-controls");

function restyle(name, rules) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(rules);
  panel(name).elementStyles.push(sheet);
}

// Shares of a row's width.
panel("data-table").numCols = panel("datapoint-editor").numCols = 10;
panel("classification").numCols = 6;
panel("salience-map").numCols = 5;

// LIT reads a layout's `mainHeight` before it has the layout.
const page = customElements.get("lit-modules").prototype;
const { firstUpdated } = page;
page.firstUpdated = function () {
  firstUpdated.call(this);
  this.upperHeight = "40%";
};

// Two texts or models are stacked, and then the footers would leave no room for results.
const footerIfTall = `
  .module-container { container-type: size; }
  @container (max-height: 300px) { .module-footer { display: none; } }
`;
restyle("salience-map", `${footerIfTall} .slider-controls, color-legend + color-legend { display: none; }`);
// The menus take 400 pixels by default, and the label menu offers nothing that "Explain" lacks.
restyle("tda", `${footerIfTall}
  .controls-sidebar { width: 210px; }
  .controls-sidebar > div:first-child { display: none; }
`);
// Two models' answers go side by side.
restyle("classification", "expansion-panel { display: inline-block; width: 49%; vertical-align: top; }");
// The influence generator has a panel of its own.
restyle("generator", `
  .generators-panel { width: 200px; }
  .module-footer { white-space: nowrap; }
  .slice-name-input { width: 70px; }
  lit-interpreter-controls:not(:first-of-type), lit-interstitial { display: none; }
`);

const swaps = panel("generator").prototype;
const { updated } = swaps;
swaps.updated = function (changes) {
  updated.call(this, changes);
  menusOf(this)?.setAttribute("opened", "");
};

// The table hides a model's outputs at first. Sorting by the gap finds the texts worth reading.
const isGap = (column) => column.name.endsWith(":gap");
amendTable("keys", (columns) => columns.map((column) => (isGap(column) ? { name: column.name } : column)));
amendTable("defaultKeys", (columns, table) => [...columns, ...table.keys.filter(isGap)]);

function amendTable(property, amend) {
  const table = panel("data-table").prototype;
  const stock = Object.getOwnPropertyDescriptor(table, property).get;
  Object.defineProperty(table, property, {
    get() {
      return amend(stock.call(this), this);
    },
  });
}

const rows = panel("tda").prototype;
const { createEntries, updateToSelection } = rows;

// LIT's bookkeeping is no column to read.
rows.createEntries = function () {
  return createEntries.call(this).map(({ _id, _meta, "Add to Dataset": add, ...cells }) => ({ ...cells, add }));
};

// Selecting a text runs the panel, as it does the salience maps beside it.
rows.updateToSelection = async function (input) {
  await updateToSelection.call(this, input);
  while (this.isRunning) await new Promise((resume) => setTimeout(resume, 50));
  const menus = menusOf(this);
  if (menus && input && input === this.selectionService.primarySelectedInputData) {
    this.handleGeneratorClick(menus.name, menus.settings);
  }
};
