// Changes as little DOM as it can, which keeps repaints small and the selection in place.

/** Makes `shown` the same as `wanted`, whose nodes it may take. Answers the node now in its place. */
export function patch<T extends ChildNode>(shown: T, wanted: T): T {
  if (shown.isEqualNode(wanted)) return shown;
  if (shown instanceof Text && wanted instanceof Text) {
    if (wanted.data.startsWith(shown.data)) shown.appendData(wanted.data.slice(shown.length));
    else shown.data = wanted.data;
    return shown;
  }
  if (!shown.cloneNode().isEqualNode(wanted.cloneNode())) {
    shown.replaceWith(wanted);
    return wanted;
  }
  // Highlighting splits code into spans, which must outlive changes elsewhere in the block.
  if (shown.nodeName === 'CODE' && shown.textContent === wanted.textContent) return shown;

  const [shownChildren, wantedChildren] = [[...shown.childNodes], [...wanted.childNodes]];
  wantedChildren.forEach((child, index) => {
    const counterpart = shownChildren[index];
    if (counterpart) patch(counterpart, child);
    else shown.appendChild(child);
  });
  for (const extra of shownChildren.slice(wantedChildren.length)) extra.remove();
  return shown;
}
