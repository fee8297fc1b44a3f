package main

// examples has a body for each route that takes one, by the route's id.
var examples = map[string]string{
	"applyChanges": `{"operation": {"contextId": "turn-1", "position": "remember"}, "changes": [
		{"action": "put", "key": "drink", "value": {"content": "Likes tea.", "metadata": {"topic": "food"}}}]}`,
	"appendMessages": `{"messages": [{"role": "user", "content": "Where is my order?"},
		{"format": "openai-chat", "message": {"role": "assistant", "content": "It ships today."}}]}`,
	"redactMessages":   `{"redact": [{"index": 0}]}`,
	"searchMemories":   `{"query": "tea", "limit": 3, "where": "self.metadata.topic == 'food'"}`,
	"searchTranscript": `{"query": "order"}`,
	"searchAcross":     `{"kind": "Transcript", "selector": "user=zoe", "query": "order"}`,
	"captureSpec": `{"format": "anthropic", "spec": {"budget": {"tokens": 4000}, "sources": [
		{"name": "facts", "memories": {"name": "zoe"}, "select": {"all": true}},
		{"name": "chat", "transcript": {"name": "zoe"}, "select": {"last": 20}}]}}`,
	"putMemoriesPage": `{"subject": {"kind": "Memories", "name": "zoe", "id": "0193a000-0000-7000-8000-000000000000"},
		"data": "{\"format\":1,\"height\":0}\n"}`,
	"putTranscriptPage": `{"subject": {"kind": "Transcript", "name": "zoe",
		"id": "0193a000-0000-7000-8000-000000000000"},
		"data": "{\"format\":1,\"height\":0}\n"}`,
	"callMCP": `{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
		"params": {"name": "recall", "arguments": {"query": "tea"}}}`,
}
