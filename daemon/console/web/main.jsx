// The login, and the frame around the pages. The part of the address after # says which page is shown.
import { render } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Advice, Sessions } from "./activity.jsx";
import { logIn, logOut, usePoll, useUser } from "./api.js";
import { lineageLoader } from "./lineage.js";
import { Overview } from "./overview.jsx";
import { Empty, Message } from "./parts.jsx";
import { setDraft, SQL } from "./sql.jsx";
import { Table } from "./table.jsx";
import "./style.css";

const tabs = [["", "Lineage", Overview], ["sql", "SQL", SQL], ["sessions", "Sessions", Sessions], ["advice", "Advice", Advice]];

const Brand = () => <a class="brand" href="#/"><img src="icon.svg" alt="" />tarn</a>;

function Login() {
  const [error, setError] = useState();
  function submit(event) {
    event.preventDefault();
    const { user, password } = event.target.elements;
    logIn(user.value, password.value).catch(setError);
  }
  return (
    <form class="card login" onSubmit={submit}>
      <Brand />
      <label>User <input name="user" defaultValue="tarn" autocomplete="username" autocapitalize="none" required /></label>
      <label>Password <input name="password" type="password" autocomplete="current-password" autofocus required /></label>
      <Message of={error} />
      <button class="primary">Log in</button>
      <p class="quiet">The password of tarn is <code>TARN_PASSWORD</code>, or the file <code>password</code> in the data directory.</p>
    </form>
  );
}

function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = () => (setHash(location.hash), scrollTo(0, 0));
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return hash.slice(2).split("/");
}

function Page({ page, id, nodes, onChange }) {
  const Tab = tabs.find(([name]) => name === page)?.[2];
  if (Tab) return <Tab nodes={nodes} />;
  const node = page === "table" && nodes.get(id);
  if (node && !node.outside) return <Table key={id} node={node} nodes={nodes} onChange={onChange} />;
  return <Empty>There is no such table, or your role may not see it.</Empty>;
}

function Console({ user }) {
  const [page, id] = useRoute();
  const [changes, setChanges] = useState(0);
  const { data, error } = usePoll(useMemo(lineageLoader, []), `${page} ${changes}`, 1000);
  // The other pages work without the lineage, and the SQL page may be needed to find what is wrong with it.
  const nodes = data ?? (error && new Map());
  useEffect(() => () => setDraft(""), []);
  return (
    <>
      <header class="top">
        <Brand />
        <nav>{tabs.map(([name, label]) => <a href={`#/${name}`} aria-current={name === (page === "table" ? "" : page)}>{label}</a>)}</nav>
        <span class="quiet">{user}</span>
        <button onClick={logOut}>Log out</button>
      </header>
      <main class={error ? "outdated" : ""}>
        <Message of={error && { ...error, message: `The lineage is not being updated: ${error.message}` }} />
        {nodes && <Page page={page} id={id} nodes={nodes} onChange={() => setChanges((n) => n + 1)} />}
      </main>
      <footer class="bottom"><a href="notices.txt">Third-party licences</a></footer>
    </>
  );
}

function App() {
  const user = useUser();
  return user ? <Console key={user} user={user} /> : <Login />;
}

render(<App />, document.body);
