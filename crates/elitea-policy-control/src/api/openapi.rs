//! The OpenAPI description, from the types that the routes really read and write.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::table::{Input, Route};

pub(super) struct Description {
    schemas: SchemaGenerator,
    paths: BTreeMap<&'static str, Map<String, Value>>,
}

impl Default for Description {
    fn default() -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        Self {
            schemas: settings.into_generator(),
            paths: BTreeMap::new(),
        }
    }
}

impl Description {
    pub(super) fn add<I: Input, R: JsonSchema>(&mut self, route: &Route<R>) {
        let reply = self.schemas.subschema_for::<R>();
        let mut responses = Map::from_iter([(
            "default".into(),
            json!({"$ref": "#/components/responses/Refusal"}),
        )]);
        for (status, _) in route.successes {
            let content = json!({"application/json": {"schema": reply}});
            responses.insert(
                status.to_string(),
                json!({"description": "Done.", "content": content}),
            );
        }
        let needs = route.permission.map_or("a valid token".into(), |name| {
            format!("the permission `{name}`")
        });
        let mut operation = Map::from_iter([
            ("operationId".into(), route.id.into()),
            ("summary".into(), route.summary.into()),
            ("description".into(), format!("Needs {needs}.").into()),
            ("responses".into(), responses.into()),
        ]);
        if let Value::Object(input) = I::describe(self) {
            operation.extend(input);
        }
        let path = self.paths.entry(route.path).or_default();
        path.insert("parameters".into(), path_parameters(route.path));
        path.insert(route.method.as_str().to_lowercase(), operation.into());
    }

    pub(super) fn query<T: JsonSchema>(&mut self) -> Value {
        let schema = T::json_schema(&mut self.schemas);
        let keys = schema
            .get("properties")
            .and_then(Value::as_object)
            .into_iter()
            .flatten();
        let parameters =
            keys.map(|(name, schema)| json!({"name": name, "in": "query", "schema": schema}));
        json!({"parameters": Value::from_iter(parameters)})
    }

    pub(super) fn body<T: JsonSchema>(&mut self, media_type: &str) -> Value {
        json!({"requestBody": {"content": {media_type: {"schema": self.schemas.subschema_for::<T>()}}}})
    }

    pub(super) fn finish(mut self) -> Value {
        let text = json!({"type": "string"});
        json!({
            "openapi": "3.1.0",
            "info": {"title": "elitea-policy control API", "version": env!("CARGO_PKG_VERSION")},
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "responses": {"Refusal": {
                    "description": "Refused. A `code` comes with the details that belong to it.",
                    "content": {"application/json": {"schema": {
                        "type": "object",
                        "required": ["error"],
                        "properties": {"error": text, "code": text, "message": text},
                    }}},
                }},
                "schemas": self.schemas.take_definitions(true),
            },
        })
    }
}

fn path_parameters(path: &str) -> Value {
    let names = path
        .split('{')
        .filter_map(|rest| Some(rest.split_once('}')?.0));
    Value::from_iter(names.map(|name| {
        let schema = match name {
            "project_id" | "agent_id" | "id" => {
                json!({"type": "integer", "minimum": 1, "maximum": i32::MAX})
            }
            _ => json!({"type": "string"}),
        };
        json!({"name": name, "in": "path", "required": true, "schema": schema})
    }))
}
