# One path rule: no send is reachable from the entry point without passing a hitl node.
package main

send_tools := {
	"add_comment", "add_comments", "add_pull_request_comment", "comment_on_issue", "comment_on_pr",
	"comment_on_pull_request", "create_pr_change_comment", "post_file_comment", "send_gmail_message",
	"send_message", "update_comment_with_file",
}

successors(node) := [] if node.type == "hitl"

successors(node) := array.concat(
	[object.get(node, "transition", "END"), object.get(node, "default_output", "END")],
	object.get(node, "routes", []),
) if node.type != "hitl"

edges[node.id] := successors(node) if some node in input.nodes

ungated := graph.reachable(edges, {input.entry_point})

deny contains message if {
	some node in input.nodes
	node.tool in send_tools
	node.id in ungated
	message := sprintf("%s sends with no approval", [node.id])
}
