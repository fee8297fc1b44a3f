package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mnemo-operator/mnemo/internal/memorycore/value"
)

const (
	peerPackage = "@modelcontextprotocol/server-memory"
	peerVersion = "2026.8.31"
)

// peerEntity is the peer's unit of storage. With one observation it stands for one item.
type peerEntity struct {
	Type         string   `json:"type,omitempty"`
	Name         string   `json:"name"`
	EntityType   string   `json:"entityType"`
	Observations []string `json:"observations"`
}

func (b *bench) peerEntity(lineType string) peerEntity {
	return peerEntity{lineType, b.name("fact"), "home", []string{b.text.content()}}
}

func (b *bench) mcp(ctx context.Context) error {
	if _, err := exec.LookPath("npm"); err != nil {
		printUnmeasured("A write through MCP", "the peer needs npm")
		return nil
	}
	prefix := filepath.Join(b.dir, "peer")
	install := exec.CommandContext(ctx, "npm", "install", "--prefix", prefix, "--cache", filepath.Join(prefix, "cache"),
		"--ignore-scripts", "--no-audit", "--no-fund", peerPackage+"@"+peerVersion)
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("installing %s: %w: %s", peerPackage, err, bytes.TrimSpace(output))
	}
	peer := filepath.Join(prefix, "node_modules", ".bin", "mcp-server-memory")
	if err := b.compareMCP(ctx, peer, b.items/10, atLeast(4)); err != nil {
		return err
	}
	return b.compareMCP(ctx, peer, b.items, atLeast(40))
}

func (b *bench) compareMCP(ctx context.Context, peerProgram string, items int, t target) error {
	ref := b.newRef("mcp")
	if _, err := b.restoreMemories(ctx, ref, items, false); err != nil {
		return err
	}
	ours, err := connect(ctx, b.plugin(ctx, "mcp", "--memories", ref.Name))
	if err != nil {
		return fmt.Errorf("kubectl mnemo mcp: %w", err)
	}
	defer ours.Close()

	var graph bytes.Buffer
	for range items {
		graph.WriteString(value.Marshal(b.peerEntity("entity")) + "\n")
	}
	file := filepath.Join(b.dir, ref.Name+".jsonl")
	if err := os.WriteFile(file, graph.Bytes(), 0o600); err != nil {
		return err
	}
	peer := exec.CommandContext(ctx, peerProgram)
	peer.Env = append(os.Environ(), "MEMORY_FILE_PATH="+file)
	theirs, err := connect(ctx, peer)
	if err != nil {
		return fmt.Errorf("%s: %w", peerPackage, err)
	}
	defer theirs.Close()

	written := 0
	// The blocks are short, since one of the peer's writes can take most of a second.
	times, err := b.interleaveBlocks(ctx, max(b.block/4, 1),
		func(ctx context.Context) error {
			written++
			return callTool(ctx, ours, "remember", b.text.value())
		},
		func(ctx context.Context) error {
			return callTool(ctx, theirs, "create_entities", map[string][]peerEntity{"entities": {b.peerEntity("")}})
		})
	if err != nil {
		return err
	}
	stored, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if count := bytes.Count(stored, []byte(`"observations"`)); count != items+written {
		return fmt.Errorf("the peer's file has %d entities and should have %d", count, items+written)
	}
	printLine(fmt.Sprintf("A write through MCP at %s items: times faster than `%s`", commas(items), peerPackage),
		times[0].String(), times[1].String(), times[1].median()/times[0].median(), t)
	return b.checkCount(ctx, ref, items+written)
}

func connect(ctx context.Context, server *exec.Cmd) (*mcp.ClientSession, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil)
	return client.Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
}

func callTool[T any](ctx context.Context, session *mcp.ClientSession, tool string, arguments T) error {
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err == nil && result.IsError {
		return fmt.Errorf("the tool %s failed: %s", tool, value.Marshal(result.Content))
	}
	return err
}
