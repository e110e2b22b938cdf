// What a kernel cannot do for itself: keep the start page running and current, and save open files.
// It imports nothing, so it needs no build. The last lines give JupyterLab what a bundler would.
(() => {
  const START_PAGE = "start.ipynb";
  const MILLISECONDS_BETWEEN_LOOKS = 2000;
  // Our own buttons, and Submit in nbgrader's Assignment List.
  const SAVES_FIRST = "button.labproof-saves, #fetched_assignments_list button";

  async function saveOpenFiles(app) {
    const contexts = new Set([...app.shell.widgets("main")].map((widget) => widget.context));
    const unsaved = [...contexts].filter((each) => each?.model.dirty && each.path !== START_PAGE);
    await Promise.all(unsaved.map((context) => context.save()));
  }

  function saveBeforeClicks(app) {
    const saved = new WeakSet();
    const waiting = new WeakSet();
    // One at a time: JupyterLab takes two saves of a file at once for a change on disk.
    let saving = Promise.resolve();
    const holdBack = async (event) => {
      const button = event.target.closest?.(SAVES_FIRST);
      if (!button || saved.delete(button)) return;
      event.stopImmediatePropagation();
      event.preventDefault();
      if (waiting.has(button) || event.detail > 1) return; // the second half of a double click
      waiting.add(button);
      try {
        saving = saving.catch(() => {}).then(() => saveOpenFiles(app));
        await saving; // if this fails, JupyterLab says why, and nothing is sent
        saved.add(button);
        button.click();
      } finally {
        saved.delete(button);
        waiting.delete(button);
      }
    };
    document.addEventListener("click", holdBack, true);
  }

  function keepStartPageLive(app) {
    const live = new WeakSet(); // the pages whose cell has run in their present kernel
    const watched = new WeakSet();

    async function visit(page) {
      if (page?.context?.path !== START_PAGE || !page.sessionContext) return;
      await Promise.all([page.context.ready, page.sessionContext.ready]);
      watch(page);
      await page.sessionContext.session?.kernel?.info; // after a reload it may still be handing in
      if (app.shell.currentWidget !== page) return;
      if (live.has(page)) {
        page.node.querySelector("button.labproof-refresh")?.click();
      } else if (page.sessionContext.session?.kernel) {
        await runItsCell(page);
      }
    }

    function watch(page) {
      if (watched.has(page)) return;
      watched.add(page);
      const startAgain = () => {
        live.delete(page);
        visit(page);
      };
      let isRestarting = false;
      page.sessionContext.kernelChanged.connect(startAgain);
      page.sessionContext.statusChanged.connect((_session, status) => {
        if (status.endsWith("restarting")) isRestarting = true;
        if (status === "idle" && isRestarting) {
          isRestarting = false;
          startAgain();
        }
      });
    }

    async function runItsCell(page) {
      // Only a cell that is ours line for line, so that opening a file never runs a stranger's code.
      const ours = /^from labproof\.[\w.]+\.start_page import [\w, ]+\s+show_progress\(\)\s*$/;
      const index = page.content.widgets.findIndex(
        (cell) => cell.model.type === "code" && ours.test(cell.model.sharedModel.getSource()),
      );
      if (index < 0) return;
      live.add(page);
      page.content.activeCellIndex = index;
      page.content.deselectAll();
      await app.commands.execute("notebook:run-cell");
    }

    function lookForResults() {
      const page = app.shell.currentWidget;
      const isIdle = page?.sessionContext?.session?.kernel?.status === "idle";
      if (live.has(page) && isIdle && !document.hidden) {
        page.node.querySelector("button.labproof-look")?.click();
      }
    }

    app.restored.then(() => {
      setInterval(lookForResults, MILLISECONDS_BETWEEN_LOOKS);
      app.shell.currentChanged.connect((_shell, change) => visit(change.newValue));
      visit(app.shell.currentWidget);
    });
  }

  const plugin = {
    id: "labproof:student",
    autoStart: true,
    activate(app) {
      saveBeforeClicks(app);
      keepStartPageLive(app);
    },
  };
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.labproof = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
