// What `denied_tools` means beyond the tools that it names.

@id("who-may-not-read-gets-no-text")
@says("An employee that is denied computer_workspace_read reads no workspace file by any tool, and does not search, see history, edit or move.")
forbid (principal, action in [Action::"read", Action::"list", Action::"write", Action::"remove"], resource)
when { principal.deniedTools.contains("computer_workspace_read") }
unless {
  action != Action::"read" &&
  context.tool != "computer_workspace_search" && context.tool != "computer_workspace_history" &&
  context.tool != "computer_workspace_edit" && context.tool != "computer_workspace_move"
};

@id("who-may-not-write-changes-nothing")
@says("By no tool does an employee that is denied computer_workspace_write change a workspace's files, or one that is denied computer_workspace_remove take a file away.")
forbid (principal, action in [Action::"write", Action::"remove"], resource)
when {
  principal.deniedTools.containsAny(
    if action == Action::"remove"
    then ["computer_workspace_write", "computer_workspace_remove"]
    else ["computer_workspace_write"]
  )
};

@id("who-may-not-list-learns-no-names")
@says("An employee that is denied computer_workspace_list gets no list of a workspace's files by any tool, and does not search.")
forbid (principal, action in [Action::"list", Action::"read"], resource)
when { principal.deniedTools.contains("computer_workspace_list") }
unless { action == Action::"read" && context.tool != "computer_workspace_search" };

@id("the-file-tools-are-denied-by-effect")
@says("No file tool of the shell reads or edits for an employee that is denied `read`, or changes a file for one that is denied `write`. Commands are not bound.")
forbid (principal, action in [Action::"read_file", Action::"write_file"], resource)
when {
  if action == Action::"read_file"
  then principal.deniedTools.contains("read")
  else principal.deniedTools.contains("write") || (context.tool == "edit" && principal.deniedTools.contains("read"))
};

@id("no-browser-tool-stands-in-for-a-denied-one")
@says("Without computer_navigate nothing is clicked or typed; without it, computer_click or computer_type no key is pressed; without it or computer_click nothing is uploaded; without computer_page the page is not seen.")
forbid (principal, action in [Action::"browse", Action::"screenshot"], resource)
when {
  (["computer_click", "computer_type"].contains(context.tool) && principal.deniedTools.contains("computer_navigate")) ||
  (context.tool == "computer_key" &&
    principal.deniedTools.containsAny(["computer_navigate", "computer_click", "computer_type"])) ||
  (context.tool == "computer_upload" && principal.deniedTools.containsAny(["computer_navigate", "computer_click"])) ||
  (action == Action::"screenshot" && principal.deniedTools.contains("computer_page"))
};
