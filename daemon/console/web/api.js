// All that the page knows comes from SQL, sent as the role that logged in.
import { useEffect, useState } from "preact/hooks";

const loginItem = "tarn.login";

/** Failure is an error of the server, with its SQLSTATE, detail and hint. */
class Failure extends Error {
  constructor(fields) {
    super(fields.message);
    Object.assign(this, fields);
  }
}

const storedLogin = () => JSON.parse(localStorage.getItem(loginItem));

function storeLogin(login) {
  localStorage.setItem(loginItem, JSON.stringify(login));
  dispatchEvent(new Event("storage"));
}

/** useUser returns the name of the role that is logged in, in this tab or another. */
export function useUser() {
  const [user, setUser] = useState(storedLogin()?.user);
  useEffect(() => {
    const update = () => setUser(storedLogin()?.user);
    addEventListener("storage", update);
    return () => removeEventListener("storage", update);
  }, []);
  return user;
}

async function post(path, request, signal) {
  const key = storedLogin()?.key ?? "";
  const headers = { "Content-Type": "application/json", "Tarn-Key": key };
  const response = await fetch(`api/${path}`, { method: "POST", headers, body: JSON.stringify(request), signal }).catch((error) => {
    throw signal?.aborted ? error : new Failure({ message: "tarn cannot be reached" });
  });
  if (response.ok) return response.json();
  if (response.status === 401 && key === storedLogin()?.key) storeLogin(null);
  const isJSON = response.headers.get("Content-Type") === "application/json";
  throw new Failure(isJSON ? (await response.json()).error : { message: await response.text() });
}

export const logIn = async (user, password) => storeLogin(await post("login", { user, password }));

export const logOut = () => post("logout", {}).finally(() => storeLogin(null));

/** run returns the answer to a text, which may hold an error. The signal cancels it, and single refuses several statements. */
export const run = (sql, { signal, single }) => post("sql", { sql, single }, signal);

function valueOf(text, type) {
  if (text === null) return null;
  if (type === "boolean") return text === "t";
  if (type === "json") return JSON.parse(text);
  return isNumeric(type) ? Number(text) : text;
}

export const isNumeric = (type) => /^(smallint|integer|bigint|real|double precision|numeric(\(.*\))?)$/.test(type);

/** select runs named statements together, and returns the rows of each as objects, under its name. */
export async function select(statements, signal) {
  const { results, error, omitted } = await run(Object.values(statements).join(";\n"), { signal });
  if (error) throw new Failure(error);
  if (omitted || results.some(({ rows = [], count }) => rows.length < count)) throw new Failure({ message: "there is too much to show" });
  const objects = ({ columns, rows = [] }) =>
    rows.map((row) => Object.fromEntries(columns.map(({ name, type }, i) => [name, valueOf(row[i], type)])));
  return Object.fromEntries(Object.keys(statements).map((name, i) => [name, objects(results[i])]));
}

export const literal = (text) => `E'${text.replace(/['\\]/g, "$&$&")}'`;

/** usePoll loads a value again and again while the page is in view. A change of key loads at once. */
export function usePoll(load, key, pause = 2000) {
  const [state, setState] = useState({});
  useEffect(() => {
    const controller = new AbortController();
    let timer;
    async function poll() {
      if (!document.hidden) {
        const change = await load(controller.signal).then((data) => ({ data, error: null }), (error) => ({ error }));
        if (controller.signal.aborted) return;
        setState((earlier) => ({ ...earlier, ...change }));
      }
      timer = setTimeout(poll, pause);
    }
    poll();
    return () => (controller.abort(), clearTimeout(timer));
  }, [key]);
  return state;
}
