package controlplane

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports come from below the range that the kernel gives to outgoing
// connections, so that none of those takes the port of a restarting server.
const firstPort, portCount = 20000, 12000

// handedOut holds the addresses this process has chosen, which may not be in use yet.
var handedOut sync.Map

// FreeAddress returns a loopback host:port that nothing listens on.
func FreeAddress(ctx context.Context) (string, error) {
	var err error
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		if _, taken := handedOut.LoadOrStore(address, true); taken {
			continue
		}
		if err = checkFree(ctx, address); err == nil {
			return address, nil
		}
	}
	return "", fmt.Errorf("finding a free loopback port: %w", err)
}

func checkFree(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
