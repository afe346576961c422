#!/usr/bin/env bash
# Posts the file $REPLY on the issue $NUMBER of this repository. If $AUTHOR has posted a reply there
# before, that comment is updated. The reply goes from file to request, and is never a shell's word.
set -euo pipefail

mark='<!-- tfrepro triage -->'
issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
if [[ ! $NUMBER =~ ^[0-9]+$ ]]; then
	echo "::error::the reply mode needs the number of an issue"
	exit 2
fi
if [[ $(head -n 1 -- "$REPLY") != "$mark" ]]; then
	echo "::error::the file to post is no reply of tfrepro triage"
	exit 2
fi
api() { curl --silent --show-error --fail-with-body --header @<(echo "Authorization: Bearer $GITHUB_TOKEN") "$@"; }

method=POST address=$issues/$NUMBER/comments
for ((page = 1; ; page++)); do
	comments=$(api "$issues/$NUMBER/comments?per_page=100&page=$page")
	# Anyone can start a comment with the mark, so the author counts too.
	own=$(jq --arg author "$AUTHOR" --arg mark "$mark" \
		'first(.[] | select(.user.login == $author and (.body | startswith($mark))) | .id)' <<<"$comments")
	if [[ -n $own ]]; then
		method=PATCH address=$issues/comments/$own
		break
	fi
	(($(jq length <<<"$comments") == 100)) || break
done
jq --null-input --rawfile body "$REPLY" '{body: $body}' |
	api --request "$method" --header 'Content-Type: application/json' --data-binary @- "$address" | jq -r .html_url
