const TAG = /<(\/?)private(?:\s[^<>]{0,100})?>/giu;
// Stands in for removed text, so that extraction knows that what follows may be private too.
const MARK = "[private]";

/** Replace `<private>` elements with a mark. An unclosed one runs to the end of the text. */
export function withoutPrivate(text: string): string {
  const tags = [...text.matchAll(TAG)];
  const lastClosing = tags.findLast((tag) => tag[1])?.index ?? -1;
  const kept: string[] = [];
  let position = 0;
  let depth = 0;
  for (const { 0: tag, 1: isClosing, index: start } of tags) {
    const end = start + tag.length;
    // An unclosed tag in backticks is a mention of the tag, not a use of it.
    if (start > lastClosing && text[start - 1] === "`" && text[end] === "`") continue;
    if (!isClosing) {
      if (!depth) kept.push(text.slice(position, start), MARK);
      depth += 1;
    } else if (depth) {
      depth -= 1;
      position = end;
    }
  }
  return kept.length ? [...kept, depth ? "" : text.slice(position)].join("").trim() : text;
}
