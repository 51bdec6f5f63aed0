/** The element with this id, which index.html must have. */
export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found as T;
}

/** A new element. Strings become text, never markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Shows `message` beside the field, in the element whose id adds `-problem`; '' clears it. */
export function showProblem(field: HTMLElement, message: string): void {
  field.setAttribute('aria-invalid', String(message !== ''));
  byId(`${field.id}-problem`).textContent = message;
}

/** Sets a live region's text. It may read out text that is merely set again. */
export function announce(region: HTMLElement, text: string): void {
  if (region.textContent !== text) region.textContent = text;
}

/** Makes a change to the page, which must not push away the section that a link has led to. */
export function keepingPlace(change: () => void): void {
  const topOfTarget = (): number =>
    document.querySelector(':target')?.getBoundingClientRect().top ?? Infinity;
  const before = topOfTarget();
  change();
  if (before < innerHeight) scrollBy(0, topOfTarget() - before);
}

/** Makes a button copy the element that its `data-copies` names. */
export function enableCopying(button: HTMLElement): void {
  const source = byId(button.dataset.copies ?? '');
  const label = button.textContent;
  button.addEventListener('click', async () => {
    try {
      await navigator.clipboard.writeText(source.textContent ?? '');
      button.textContent = 'Copied';
    } catch {
      // Pages served over plain HTTP have no clipboard.
      getSelection()?.selectAllChildren(source);
      button.textContent = 'Selected';
    }
    setTimeout(() => button.replaceChildren(label), 1500);
  });
}
