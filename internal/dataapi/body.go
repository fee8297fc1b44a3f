package dataapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/mnemo-operator/mnemo/api/v1alpha1"
	"github.com/mnemo-operator/mnemo/internal/hosted"
	"github.com/mnemo-operator/mnemo/internal/memorycore/journal"
	"github.com/mnemo-operator/mnemo/internal/memorycore/refusal"
	"github.com/mnemo-operator/mnemo/internal/shape"
)

const (
	// maxBodyBytes has room for the largest request from a library that writes every letter but ASCII as an escape.
	maxBodyBytes = 4 * journal.MaxRequestBytes
	// maxLargeBodyBytes has the same room for a value of 16 MiB, and for a Page that holds one.
	maxLargeBodyBytes = 50 << 20
)

// readBody reads the body that will be decoded into a value. Only a write or a Page may be large.
func (c *call) readBody(into any) ([]byte, error) {
	_, isWrite := into.(shape.Write)
	_, isPage := into.(*v1alpha1.PageSpec)
	limit, advice := int64(maxBodyBytes), ""
	switch {
	case (isWrite || isPage) && c.Places.Folder != "":
		limit = maxLargeBodyBytes
	case isWrite:
		advice = ", or " + journal.UseBucket
	}
	tooLarge := refusal.TooLarge("", "the body is more than %d bytes; send less at a time%s", limit, advice)
	if c.r.ContentLength > limit {
		return nil, tooLarge
	}
	response := http.NewResponseController(c.w)
	if err := response.SetReadDeadline(time.Now().Add(transferPatience)); err != nil {
		return nil, err
	}
	text, err := c.receive(http.MaxBytesReader(c.w, c.r.Body, limit))
	if _, overflows := errors.AsType[*http.MaxBytesError](err); overflows {
		return nil, tooLarge
	}
	if _, refused := errors.AsType[*refusal.Error](err); err != nil && !refused {
		return nil, refusal.Invalid("", "the body did not arrive whole within %s", transferPatience)
	}
	if err = errors.Join(err, response.SetReadDeadline(time.Time{})); err == nil && c.upload != nil {
		err = c.gate.Pass(c.ctx)
	}
	return text, err
}

// receive takes a large body at once, and the call waits for its turn afterwards. The API server sends all calls over
// a few connections, which a body that nobody reads would block.
func (c *call) receive(body io.Reader) ([]byte, error) {
	// Memory is held as the start arrives, so a caller who announces much and sends nothing holds none.
	start, err := io.ReadAll(heldReader{io.LimitReader(body, maxBodyBytes+1), c.place.Hold})
	if err != nil || len(start) <= maxBodyBytes {
		return start, err
	}
	c.place.ReleaseTo(0)
	size := c.r.ContentLength
	if size < 0 {
		size = maxLargeBodyBytes
	}
	if c.upload, err = c.uploads.Enter(c.ctx, c.ref.Namespace); err == nil {
		err = c.upload.Hold(size)
	}
	if err != nil {
		return nil, err
	}
	whole := bytes.NewBuffer(append(make([]byte, 0, size+bytes.MinRead), start...))
	_, err = whole.ReadFrom(body)
	return whole.Bytes(), err
}

type heldReader struct {
	io.Reader
	hold func(bytes int64) error
}

func (h heldReader) Read(into []byte) (int, error) {
	count, err := h.Reader.Read(into)
	if refused := h.hold(int64(hosted.Copies * count)); refused != nil {
		return count, refused
	}
	return count, err
}
