import { Component, type ReactNode, useEffect } from "react";

import { useAnswer } from "./api/hooks";
import { live, startLive } from "./api/live";
import { type Session, SessionContext } from "./api/session";
import { signOut, token } from "./api/token";
import { Icon, IconButton } from "./components/Icon";
import { Await, Empty } from "./components/Panel";
import { moment } from "./format";
import { FleetPage } from "./pages/FleetPage";
import { GeofencesPage } from "./pages/geofences/GeofencesPage";
import { OperationsPage } from "./pages/operations/OperationsPage";
import { SignIn } from "./pages/SignIn";
import { TransitPage } from "./pages/transit/TransitPage";
import { VehiclePage } from "./pages/vehicle/VehiclePage";
import { Link, usePath } from "./route";
import { useStore } from "./store";
import { toggleTheme } from "./theme";

const PAGES = [
  { path: "/", title: "Fleet", icon: "fleet", Page: FleetPage },
  { path: "/vehicle", title: "Vehicle", icon: "vehicle", Page: VehiclePage },
  { path: "/geofences", title: "Geofences", icon: "fence", Page: GeofencesPage },
  { path: "/transit", title: "Transit", icon: "transit", Page: TransitPage },
  { path: "/operations", title: "Operations", icon: "operations", Page: OperationsPage },
] as const;

function Connection() {
  const { status, time } = useStore(live);
  const [tone, text] = {
    connecting: ["idle", "Connecting"],
    live: ["good", "Connected"],
    dropped: ["bad", time ? `Reconnecting, as of ${moment(time)}` : "Reconnecting"],
  }[status];
  return (
    <span className={`connection dot ${tone}`} role="status" aria-label="Connection">
      {text}
    </span>
  );
}

/** Keeps a fault in one page from blanking the others. */
class Containment extends Component<{ children: ReactNode }, { fault?: string }> {
  override state: { fault?: string } = {};
  static getDerivedStateFromError = (error: unknown) => ({ fault: String(error) });
  override render() {
    const { fault } = this.state;
    return fault ? <Empty title="This page has failed">{fault}</Empty> : this.props.children;
  }
}

function Shell() {
  const session = useAnswer<Session>("session");
  const path = usePath();
  const page = PAGES.find((candidate) => candidate.path === path);
  useEffect(() => startLive(), []);
  useEffect(() => void (document.title = page ? `${page.title} · Waybill` : "Waybill"), [page]);
  return (
    <div className="shell">
      <header className="bar">
        <Link className="brand" to="/">
          <img src="/logo.svg" alt="" width={22} height={22} />
          Waybill
        </Link>
        <nav aria-label="Pages">
          {PAGES.map(({ path: to, title, icon }) => (
            <Link key={to} to={to} aria-current={to === path ? "page" : undefined}>
              <Icon name={icon} />
              {title}
            </Link>
          ))}
        </nav>
        <div className="tools">
          <Connection />
          <IconButton icon="theme" label="Switch between light and dark" onClick={toggleTheme} />
          <IconButton icon="leave" label="Sign out" onClick={() => signOut("asked")} />
        </div>
      </header>
      <main>
        <Await answer={session}>
          {session.value && (
            <SessionContext value={session.value}>
              <Containment key={path}>
                {page ? <page.Page /> : <Empty title="There is no such page" />}
              </Containment>
            </SessionContext>
          )}
        </Await>
      </main>
    </div>
  );
}

export function App() {
  const secret = useStore(token);
  return secret ? <Shell key={secret} /> : <SignIn />;
}
