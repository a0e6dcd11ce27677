const domNode = document.getElementById("swagger");

// By default Swagger UI sends the schema's address to a validator on the internet.
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, validatorUrl: null, defaultModelsExpandDepth: -1 });
