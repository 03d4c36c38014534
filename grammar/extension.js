// Starts `shapewright lsp` for the .shp files that Visual Studio Code has open.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("shapewright").get("command");
  client = new LanguageClient(
    "shapewright",
    "Shapewright",
    { command, args: ["lsp"] },
    { documentSelector: [{ language: "shp" }] },
  );
  return client.start();
};

exports.deactivate = () => client?.stop();
