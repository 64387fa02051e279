// FastAPI's own page starts Swagger UI from an inline script, which our policy forbids.
SwaggerUIBundle({
  dom_id: "#api",
  url: "openapi.json",
  validatorUrl: null, // or the document's address may be sent to an outside validator
  showExtensions: true, // x-key says which key a call needs
  tryItOutEnabled: true,
  deepLinking: true,
  // Calls go where the page came from, also under a proxy's path prefix.
  requestInterceptor(request) {
    const root = `${location.origin}/`;
    if (!request.loadSpec && request.url.startsWith(root)) {
      request.url = new URL(`./${request.url.slice(root.length)}`, location.href).href;
    }
    return request;
  },
});
