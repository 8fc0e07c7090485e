// Checks a cosigned checkpoint with the packages that Go's checksum database uses for signed notes and trees.
//
//	check_note NOTE CHAIN LOG-KEY WITNESS-KEY
package main

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The three parts of a witness's verifier key. The note package has no verifier for cosignatures.
type witness []string

func (w witness) Name() string    { return w[0] }
func (w witness) KeyHash() uint32 { return uint32(must(strconv.ParseUint(w[1], 16, 32))) }
func (w witness) Verify(text, signature []byte) bool {
	message := fmt.Sprintf("cosignature/v1\ntime %d\n%s", binary.BigEndian.Uint64(signature), text)
	return ed25519.Verify(must(base64.StdEncoding.DecodeString(w[2]))[1:], []byte(message), signature[8:])
}

type hashes []tlog.Hash

func (stored hashes) ReadHashes(indexes []int64) (found []tlog.Hash, _ error) {
	for _, index := range indexes {
		found = append(found, stored[index])
	}
	return
}

func main() {
	logKey, witnessKey := must(note.NewVerifier(os.Args[3])), witness(strings.SplitN(os.Args[4], "+", 3))
	opened := must(note.Open(must(os.ReadFile(os.Args[1])), note.VerifierList(logKey, witnessKey)))
	if len(opened.Sigs) != 2 {
		log.Fatalf("%d of the 2 keys signed", len(opened.Sigs))
	}

	var stored hashes
	var size int64
	for chain := json.NewDecoder(must(os.Open(os.Args[2]))); chain.More(); size++ {
		var record struct{ Hash string }
		must(0, chain.Decode(&record))
		stored = append(stored, must(tlog.StoredHashes(size, must(hex.DecodeString(record.Hash)), stored))...)
	}
	text := fmt.Sprintf("%s\n%d\n%s\n", logKey.Name(), size, must(tlog.TreeHash(size, stored)))
	if opened.Text != text {
		log.Fatalf("the note says %q, and the chain gives %q", opened.Text, text)
	}
}
