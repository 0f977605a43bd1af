//! Puts the data, the style and the scripts into one file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use crate::Page;

macro_rules! modules {
    ($($name:literal),*) => { [$((concat!("#", $name), include_str!(concat!("../page/", $name, ".js")))),*] };
}

const MODULES: [(&str, &str); 13] = modules!(
    "main",
    "data",
    "dom",
    "selection",
    "listing",
    "charts",
    "summary",
    "source",
    "asif",
    "prunes",
    "graphs",
    "phases",
    "trace"
);

impl Page {
    pub fn html(&self) -> Result<String, serde_json::Error> {
        let address =
            |code| Value::from(format!("data:text/javascript;base64,{}", BASE64_STANDARD.encode(code)));
        let imports: Map<String, Value> =
            MODULES.into_iter().map(|(name, code)| (name.into(), address(code))).collect();
        Ok(format!(
            include_str!("../page/frame.html"),
            style = include_str!("../page/style.css"),
            imports = json!({ "imports": imports }),
            // This is the only text of the user's, and without a `<` it cannot end its element.
            data = serde_json::to_string(self)?.replace('<', "\\u003c"),
        ))
    }
}
