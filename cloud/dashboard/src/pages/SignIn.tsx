import { useState } from "react";

import { refused, signIn } from "../api/token";
import { Problem } from "../components/Panel";
import { useStore } from "../store";

export function SignIn() {
  const [secret, setSecret] = useState("");
  const wasRefused = useStore(refused);
  return (
    <main className="sign-in">
      <form
        className="panel form"
        onSubmit={(submit) => {
          submit.preventDefault();
          signIn(secret.trim());
        }}
      >
        <img src="/logo.svg" alt="" width={36} height={36} />
        <h1>Sign in to Waybill</h1>
        <label>
          Token
          <input
            type="password"
            required
            autoFocus
            autoComplete="current-password"
            value={secret}
            onChange={({ target }) => setSecret(target.value)}
          />
        </label>
        <Problem>{wasRefused && "The server did not accept that token."}</Problem>
        <button className="primary">Sign in</button>
        <p className="note">
          <code>waybill up</code> writes one as <code>WAYBILL_TOKEN</code>, in the file{" "}
          <code>env</code> of its folder.
        </p>
      </form>
    </main>
  );
}
