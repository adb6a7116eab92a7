package main

// luhn reports whether a card's number ends in the right check digit.
func luhn(card string) (bool, error) {
	sum := 0
	for i, char := range []byte(card) {
		if char < '0' || char > '9' {
			return false, nil
		}
		digit := int(char - '0')
		if (len(card)-i)%2 == 0 {
			digit *= 2
		}
		sum += digit/10 + digit%10
	}
	return card != "" && sum%10 == 0, nil
}
