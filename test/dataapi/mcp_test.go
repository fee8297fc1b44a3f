package dataapi_test

import (
	"encoding/json"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestTheOfficialMCPClientWorksWithAServiceAccountsToken(t *testing.T) {
	t.Parallel()
	c := newAdmin(t)
	connect := func(role, query string) (*sdk.ClientSession, string) {
		account, config := env.ServiceAccount(t, c.namespace, role)
		env.Bind(t, c.namespace, account, "mnemo-"+role)
		transport := &sdk.StreamableClientTransport{Endpoint: c.url("memories/alice/mcp?" + query), HTTPClient: c.with(config).http}
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
		c.must(err)
		t.Cleanup(func() { _ = session.Close() })
		return session, account
	}
	use := func(session *sdk.ClientSession, name, arguments string) string {
		t.Helper()
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
		c.must(err)
		return result.Content[0].(*sdk.TextContent).Text
	}
	offers := func(session *sdk.ClientSession, want string) {
		t.Helper()
		list, err := session.ListTools(t.Context(), nil)
		c.must(err)
		var names []string
		for _, tool := range list.Tools {
			names = append(names, tool.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("the tools are %q, want %q", got, want)
		}
	}

	editor, account := connect("editor", "transcript=chat&create=true&labels=user=zoe")
	offers(editor, "append context forget history list put read recall remember revise")
	c.contains(use(editor, "remember", `{"content": "Likes tea.", "metadata": {"ref": 1234567890123456789}}`), `"changed":true`)
	c.contains(use(editor, "recall", `{"query": "tea"}`), `"metadata":{"ref":1234567890123456789}`)
	c.contains(use(editor, "history", `{}`), `"user":"`+account+`"`)
	c.contains(c.ok("transcripts/chat/head", ""), `"user":"zoe"`)

	use(editor, "append", `{"role": "user", "content": "Is it in stock?"}`)
	use(editor, "append", `{"role": "assistant", "toolCalls": [{"id": "c1", "name": "stock", "arguments": {"item": "tea"}}]}`)
	use(editor, "append", `{"role": "tool", "toolCallId": "c1", "content": "3 tins"}`)
	use(editor, "append", `{"format": "anthropic", "message": {"role": "assistant", "content": "Three tins."}}`)
	c.contains(use(editor, "append", `{"role": "user", "content": "x", "toolCallId": "c1"}`), "Invalid: toolCallId")
	rendered := c.ok("captures?format=anthropic", `{"spec": {"sources": [{"name": "chat", "transcript": {"name": "chat"}, "select": {"all": true}}]}}`)
	c.contains(rendered, `"type":"tool_use"`, `"input":{"item":"tea"}`, `"tool_use_id":"c1"`, "Three tins.")

	reader, _ := connect("reader", "transcript=chat")
	offers(reader, "context history list read recall")
	c.contains(use(reader, "context", `{}`), "Likes tea.", "3 tins")
	c.contains(use(reader, "remember", `{"content": "x"}`), "Forbidden: ", "tell the user")
	writer, _ := connect("writer", "")
	offers(writer, "forget put remember")
	c.refused("memories/alice/mcp", "["+tool("list", "{}")+"]", "400 Invalid")
}
