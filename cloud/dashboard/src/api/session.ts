import { createContext, use } from "react";

export interface Session {
  role: "admin" | "reader";
  map_style?: string;
}

export const SessionContext = createContext<Session>({ role: "reader" });

export const useSession = () => use(SessionContext);
