// Starts Swagger UI, with plugins for what it does not do by itself.

const SCHEME = "key";
const STORED_KEY = "tellwhy-docs-key";
const SCHEMA_REFERENCE = /"#\/components\/schemas\/([^"]+)"/g;

// Swagger UI's own `persistAuthorization` would keep the key on disk after the tab has closed.
const keepsTheKey = () => ({
  statePlugins: {
    auth: {
      wrapActions: {
        authorize: (authorize) => (schemes) => {
          sessionStorage.setItem(STORED_KEY, schemes[SCHEME]?.value ?? "");
          return authorize(schemes);
        },
        logout: (logout) => (schemes) => {
          sessionStorage.removeItem(STORED_KEY);
          return logout(schemes);
        },
      },
    },
  },
});

// Pictures and reports are shown, not their source, and the addresses in a reply become links.
const showsReplies = () => ({
  wrapComponents: {
    responseBody: (Body, { React }) => (props) => {
      const { content, contentType = "", headers = {}, url } = props;
      const element = React.createElement;
      let body = element(Body, props);
      let links = [];
      if (contentType.startsWith("image/svg")) {
        const src = `data:image/svg+xml,${encodeURIComponent(content)}`;
        body = element("img", { className: "reply-picture", src, alt: "The picture" });
        links = [["Open the picture", url]];
      } else if (contentType.startsWith("text/html")) {
        // Only a page that runs no script, as this header says, works in the frame.
        const frame = { className: "reply-page", sandbox: "", srcDoc: content, title: "The page" };
        body = headers["content-security-policy"] && element("iframe", frame);
        links = [["Open the page", url]];
      } else if (contentType.startsWith("application/json")) {
        const { report_url, docs_url } = JSON.parse(content) ?? {};
        links = [["Open the report", report_url], ["Open the model's docs page", docs_url]];
      }
      const anchors = links
        .filter(([, href]) => href)
        .map(([text, href]) => element("a", { key: text, href, target: "_blank" }, text));
      return element("div", null, element("div", { className: "reply-links" }, anchors), body);
    },
  },
});

// A file chooser starts with its form's `x-example-file`, so that it too works as it stands.
const choosesExampleFiles = () => ({
  wrapComponents: {
    RequestBody: (Body, { React }) => (props) => {
      const example = props.requestBody.getIn(["content", props.contentType, "x-example-file"]);
      const choose = (form) => {
        const chooser = form?.querySelector("input[type=file]:enabled:not([data-offered])");
        if (!example || !chooser) return;
        const chosen = new DataTransfer();
        chosen.items.add(new File([example.get("content")], example.get("name")));
        chooser.files = chosen.files;
        chooser.dataset.offered = "true";
        // React ignores events while it is drawing.
        setTimeout(() => chooser.dispatchEvent(new Event("change", { bubbles: true })));
      };
      return React.createElement("div", { ref: choose }, React.createElement(Body, props));
    },
  },
});

// Swagger UI would parse the whole spec again each time that a route is unfolded, which is slow.
const resolvesOnlyWhatIsShown = ({ fn }) => {
  const resolve = fn.resolveSubtree;
  const resolveSubtree = (spec, path, options) => resolve(trimmed(spec, path), path, options);
  return { fn: { resolveSubtree } };
};

// The spec with only the route or schema at `path`, and the schemas that it leads to.
function trimmed(spec, path) {
  const [section, route] = path;
  const all = spec.components.schemas;
  const schemas = {};
  const follow = (part) => {
    for (const [, name] of JSON.stringify(part).matchAll(SCHEMA_REFERENCE)) keep(name);
  };
  const keep = (name) => {
    if (Object.hasOwn(schemas, name) || !Object.hasOwn(all, name)) return;
    schemas[name] = all[name];
    follow(all[name]);
  };
  const paths = section === "paths" ? { [route]: spec.paths[route] } : {};
  follow(paths);
  if (section === "components") keep(path[2]);
  return { ...spec, paths, components: { ...spec.components, schemas } };
}

const ui = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  docExpansion: document.getElementById("docs").dataset.expansion,
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  showCommonExtensions: true,
  validatorUrl: null,
  plugins: [keepsTheKey, showsReplies, choosesExampleFiles, resolvesOnlyWhatIsShown],
  onComplete() {
    const key = sessionStorage.getItem(STORED_KEY);
    if (key) ui.preauthorizeApiKey(SCHEME, key);
  },
  requestInterceptor(request) {
    // Asking for HTML would turn an error into a page, and a missing key into the browser's prompt.
    if (request.headers.accept === "text/html") request.headers.accept = "*/*";
    return request;
  },
  responseInterceptor(response) {
    // A service's first key would otherwise lock this page out.
    const { admin_key, key, scope } = response.obj ?? {};
    const adminKey = admin_key ?? (scope === "admin" && key);
    if (adminKey && !sessionStorage.getItem(STORED_KEY)) ui.preauthorizeApiKey(SCHEME, adminKey);
    return response;
  },
});
