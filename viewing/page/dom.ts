import { colourOf } from "../report.js";

/** An element. Text among its children stays text. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function swatch(colour: number): HTMLElement {
  const sample = element("i");
  sample.style.background = colourOf(colour);
  return sample;
}

/** Fills `parent` from data, unless that is as it was. So a reader's scrolling and selection last. */
export function filler<Data>(parent: Element, draw: (data: Data) => Node[]): (data: Data) => void {
  let drawn = "";
  return (data) => {
    const json = JSON.stringify(data);
    if (json !== drawn) parent.replaceChildren(...draw(data));
    drawn = json;
  };
}

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
