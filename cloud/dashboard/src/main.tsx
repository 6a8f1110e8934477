import "@fontsource-variable/inter/wght.css";
import { createRoot } from "react-dom/client";

import { App } from "./App";
import "./styles/theme.css";
import "./styles/components.css";
import "./styles/table.css";
import "./styles/chart.css";
import "./styles/map.css";
import "./styles/layout.css";

const root = document.getElementById("root");
if (root) createRoot(root).render(<App />);
