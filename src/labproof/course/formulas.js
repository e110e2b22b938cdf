// Draws a page's formulas with KaTeX (MIT licence, copyright Khan Academy and other
// contributors). formulas.py puts in JupyterLab's copy, which is one chunk of a webpack bundle.
const bundle = {};
(function (self) {
/* KATEX */
})(bundle);

// The chunk has added its modules to `bundle`. They need only webpack's way to name exports.
const katexModule = {};
const webpack = {
  d(exports, getters, values) {
    for (const [name, get] of Object.entries(getters)) {
      Object.defineProperty(exports, name, { get });
    }
    Object.assign(exports, values);
  },
  r() {},
};
const [[[, modules]]] = Object.values(bundle);
for (const load of Object.values(modules)) {
  load({}, katexModule, webpack);
}

function drawFormulasIn(root) {
  const macros = {}; // what one formula defines, the next can use
  for (const formula of root.querySelectorAll(".labproof-formula:not(:has(math))")) {
    const typed = formula.textContent;
    const displayMode = typed.startsWith("$$") || !typed.startsWith("$");
    const latex = typed.replace(/^(\$\$?)(.*)\1$/s, "$2");
    const options = { output: "mathml", displayMode, macros, globalGroup: true, maxSize: 50 };
    try {
      formula.innerHTML = katexModule.default.renderToString(latex, options);
    } catch (error) {
      formula.title = error.message; // and it stays as it was typed
    }
  }
}

drawFormulasIn(document);
document.addEventListener("labproof-formulas", event => drawFormulasIn(event.target));
