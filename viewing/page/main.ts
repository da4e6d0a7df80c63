// The script of every page: the dashboard, `plot`, `backtest` and `watch`.
import type { Note, Report, Table } from "../report.js";
import { Charts } from "./charts.js";
import { element, filler, pause } from "./dom.js";
import { Player } from "./player.js";

const POLL_MS = 1000;

let wake = (): void => {};
const charts = new Charts(() => wake());
const player = new Player();
const heading = element("h1", {}, "Reading…");
const status = element("p", { className: "warning", hidden: true, role: "status" });
const [notes, tables] = [element("section"), element("section")];
const fillNotes = filler(notes, (all: Note[]) => all.flatMap(drawNote));
const fillTables = filler(tables, (all: Table[]) => all.flatMap(drawTable));
document.body.append(heading, status, notes, player.element, charts.element, tables);

function drawNote({ heading, text, isWarning }: Note, _index: number, all: Note[]): Node[] {
  // Many runs' diagnoses would push the charts off the screen.
  const open = all.filter((note) => note.heading).length <= 2;
  const line = element("p", { className: isWarning ? "warning" : "" }, text);
  return heading ? [element("details", { open }, element("summary", {}, heading), line)] : [line];
}

function drawTable({ title, rows }: Table): Node[] {
  const lines = rows.map((cells, row) =>
    element("tr", {}, ...cells.map((cell) => element(row === 0 ? "th" : "td", {}, cell))),
  );
  const table = element("div", { className: "table", tabIndex: 0 }, element("table", {}, ...lines));
  return [element("h2", {}, title), table];
}

function show(report: Report): void {
  document.title = heading.textContent = report.title;
  fillNotes(report.notes ?? []);
  if (report.tablesFirst) charts.element.before(tables);
  fillTables(report.tables ?? []);
  player.show(report);
  charts.show(report);
}

async function follow(): Promise<never> {
  for (let [seen, keepsPort] = ["", false]; ;) {
    const woken = new Promise<void>((resolve) => (wake = resolve));
    try {
      const span = charts.spans.get("timesteps") ?? "";
      const response = await fetch(
        `/report?after=${seen}&span=${encodeURIComponent(String(span))}`,
      );
      if (response.status === 200) show((await response.json()) as Report);
      [seen, keepsPort] = [
        response.headers.get("Version") ?? "",
        response.headers.has("Keeps-Port"),
      ];
      status.hidden = true;
    } catch {
      const hope = keepsPort ? " This page goes on if it starts again on this port." : "";
      Object.assign(status, { hidden: false, textContent: `The program has ended.${hope}` });
    }
    await Promise.race([pause(POLL_MS), woken]);
    // A tab that is out of sight gets no frames, and so asks for nothing.
    await new Promise(requestAnimationFrame);
  }
}

const given = document.getElementById("report")!.textContent;
if (given) show(JSON.parse(given) as Report);
else void follow();
