// A tool in `denied_tools` takes its effect with it, whichever tool would have that effect.
//
// The effect is an action. Tools are named beside it where they cannot work without that action but ask for another
// first, so that they are refused outright and are not listed.

@id("denied-read-denies-the-text")
@code("tool_denied")
@reason("This shows a file's text or its past, and computer_workspace_read is in your `denied_tools`. Do without it, or ask an operator.")
forbid (principal, action in [Action::"read", Action::"list", Action::"write", Action::"remove"], resource)
when { principal.deniedTools.contains("computer_workspace_read") }
when {
  action == Action::"read" ||
  ["computer_workspace_search", "computer_workspace_history", "computer_workspace_edit", "computer_workspace_move"]
    .contains(context.tool)
};

@id("denied-write-denies-every-change")
@code("tool_denied")
@reason("This changes a workspace's files, and computer_workspace_write is in your `denied_tools`. Do without it, or ask an operator.")
forbid (principal, action in [Action::"write", Action::"remove"], resource)
when { principal.deniedTools.contains("computer_workspace_write") };

@id("denied-remove-keeps-every-file")
@code("tool_denied")
@reason("This takes a file from its path, and computer_workspace_remove is in your `denied_tools`. Do without it, or ask an operator.")
forbid (principal, action == Action::"remove", resource)
when { principal.deniedTools.contains("computer_workspace_remove") };

@id("denied-list-denies-the-names")
@code("tool_denied")
@reason("This shows which files there are, and computer_workspace_list is in your `denied_tools`. Name a file, or ask an operator.")
forbid (principal, action in [Action::"list", Action::"read"], resource)
when { principal.deniedTools.contains("computer_workspace_list") }
when { action == Action::"list" || context.tool == "computer_workspace_search" };

// No policy sees what a command reads or writes, so these two leave `bash` alone. `policy check` and `doctor` say so.
@id("denied-read-denies-the-file-tools")
@code("tool_denied")
@reason("This shows a file's text, and `read` is in your `denied_tools`. Do without it, or ask an operator.")
forbid (principal, action in [Action::"read_file", Action::"write_file"], resource)
when { principal.deniedTools.contains("read") }
when { action == Action::"read_file" || context.tool == "edit" };

@id("denied-write-denies-the-file-tools")
@code("tool_denied")
@reason("This changes a file, and `write` is in your `denied_tools`. Do without it, or ask an operator.")
forbid (principal, action == Action::"write_file", resource)
when { principal.deniedTools.contains("write") };

// A click, a key and typed text can each open another page. Keys type and press buttons, and an upload may click. A
// picture shows the page's text.
@id("denied-browser-tools-deny-their-effect")
@code("tool_denied")
@reason("This can do what a browser tool in your `denied_tools` does. Do without it, or ask an operator.")
forbid (principal, action in [Action::"browse", Action::"screenshot"], resource)
when {
  (principal.deniedTools.contains("computer_navigate") &&
    ["computer_click", "computer_type", "computer_key", "computer_upload"].contains(context.tool)) ||
  (principal.deniedTools.contains("computer_click") && context.tool == "computer_upload") ||
  (principal.deniedTools.containsAny(["computer_click", "computer_type"]) && context.tool == "computer_key") ||
  (principal.deniedTools.contains("computer_page") && action == Action::"screenshot")
};
