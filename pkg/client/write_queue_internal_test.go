package client

import "github.com/mnemo-operator/mnemo/internal/storage/writes"

// QueuedWrites is the number of c's requests that wait for a patch, for tests to know who will share the next one.
func QueuedWrites(c *Client) int { return c.writes.(dataAPIWriter).direct.(*writes.Queue).Waiting() }
