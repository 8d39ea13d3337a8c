import { render } from "preact";
import { App } from "./app.tsx";
import { fetchSession, openAccess } from "./backend.ts";
import { SAMPLE_START } from "./sample.ts";

function Welcome() {
  return (
    <main class="card welcome">
      <h1>Keymoot</h1>
      <p>
        Encrypt a file in this page, and read back only the hours that you are allowed. Three servers each
        hold a share of the key, any two can serve you, and none ever sees the key or your data.
      </p>
      <a class="button primary" href="/login">
        Sign in
      </a>
    </main>
  );
}

const session = await fetchSession();
render(
  session ? <App session={session} first={await openAccess(session, SAMPLE_START)} /> : <Welcome />,
  document.body,
);
