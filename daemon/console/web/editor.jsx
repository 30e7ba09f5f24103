// SQL in CodeMirror. It lives in a shadow root, where its styles are adopted and so need no inline <style>.
import { autocompletion, closeBrackets } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { PostgreSQL, SQLDialect, sql } from "@codemirror/lang-sql";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useLayoutEffect, useRef } from "preact/hooks";

const dialect = SQLDialect.define({ ...PostgreSQL.spec, keywords: `${PostgreSQL.spec.keywords} mirrors subscribe` });

const appearance = [
  EditorView.lineWrapping,
  syntaxHighlighting(HighlightStyle.define([
    { tag: tags.keyword, color: "var(--accent)" },
    { tag: [tags.typeName, tags.number, tags.bool, tags.null], color: "var(--second)" },
    { tag: tags.string, color: "var(--fresh)" },
    { tag: tags.comment, color: "var(--quiet)", fontStyle: "italic" },
  ])),
  EditorView.theme({
    "&": { height: "100%", fontSize: "13px" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
    ".cm-content": { padding: "12px 0", caretColor: "var(--text)" },
    ".cm-line": { padding: "0 16px" },
    ".cm-gutters": { background: "none", border: "none", color: "var(--faint)", paddingLeft: "10px" },
    ".cm-tooltip": { background: "var(--card)", border: "1px solid var(--line)", borderRadius: "6px", overflow: "hidden" },
    ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent)", color: "var(--card)" },
  }),
];

function mount(host, doc, extensions) {
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  return new EditorView({ doc, root, parent: root, extensions: [appearance, extensions] });
}

/** Code shows SQL that cannot be edited. */
export function Code({ text }) {
  const host = useRef();
  useLayoutEffect(() => {
    const view = mount(host.current, text, [dialect, EditorState.readOnly.of(true), EditorView.editable.of(false)]);
    return () => view.destroy();
  }, [text]);
  return <div ref={host} />;
}

/** Editor puts its EditorView in the ref called view. It completes the names in schema, as they were when it appeared. */
export function Editor({ view, initial, schema, onChange, onRun }) {
  const [host, handlers] = [useRef(), useRef()];
  handlers.current = { onChange, onRun };
  useLayoutEffect(() => {
    view.current = mount(host.current, initial, [
      sql({ dialect, schema, defaultSchema: "public", upperCaseKeywords: true }),
      lineNumbers(), history(), bracketMatching(), closeBrackets(), autocompletion({ icons: false }),
      placeholder("SELECT * FROM tarn.lineage"),
      keymap.of([{ key: "Mod-Enter", run: () => (handlers.current.onRun(), true) }, ...defaultKeymap, ...historyKeymap]),
      EditorView.contentAttributes.of({ "aria-label": "SQL" }),
      EditorView.updateListener.of((update) => update.docChanged && handlers.current.onChange(update.state.doc.toString())),
    ]);
    view.current.focus();
    return () => view.current.destroy();
  }, []);
  return <div class="editor" ref={host} />;
}
